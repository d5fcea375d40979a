# MongoDB Community operator. Source: mongodb/mongodb-kubernetes-operator, controllers/mongodb_status_options.go.

# Phase Failed waits: the operator sets it for any reconcile error and tries again.
- apiVersion: mongodbcommunity.mongodb.com/v1
  kind: MongoDBCommunity
  current: >-
    status.?phase.orValue('') == 'Running' &&
    (!has(status.version) || spec.?version.orValue(status.version) == status.version) &&
    (!has(spec.members) || status.?currentMongoDBMembers.orValue(0) == spec.members)
