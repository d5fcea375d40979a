# Altinity ClickHouse operator. Source: Altinity/clickhouse-operator, pkg/apis/clickhouse.altinity.com/v1/type_status.go

# Aborted waits: it follows a timeout as well as a bad spec, and the status names no generation.
- &installation
  apiVersion: clickhouse.altinity.com/v1
  kind: ClickHouseInstallation
  current: >-
    status.?status.orValue('') == 'Completed' ||
    (has(status.status) && string(spec.?suspend.orValue('')).lowerAscii() in ['true', 'yes', 'on', 'enabled', '1'])
- {<<: *installation, apiVersion: clickhouse-keeper.altinity.com/v1, kind: ClickHouseKeeperInstallation}
- {apiVersion: clickhouse.altinity.com/v1, kind: ClickHouseInstallationTemplate, current: "true"}
- {apiVersion: clickhouse.altinity.com/v1, kind: ClickHouseOperatorConfiguration, current: "true"}
