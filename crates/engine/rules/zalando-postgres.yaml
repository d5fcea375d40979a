# Zalando Postgres operator. Source: zalando/postgres-operator, pkg/apis/acid.zalan.do/v1/const.go.

# CreateFailed, UpdateFailed and SyncFailed wait: the periodic sync can repair them.
- apiVersion: acid.zalan.do/v1
  kind: postgresql
  failed: status.?PostgresClusterStatus.orValue('') == 'Invalid'
  current: status.?PostgresClusterStatus.orValue('') == 'Running'
- {apiVersion: acid.zalan.do/v1, kind: OperatorConfiguration, current: "true"}
- {apiVersion: acid.zalan.do/v1, kind: PostgresTeam, current: "true"}
