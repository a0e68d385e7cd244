# The keys that config.yaml cannot show: a token excludes a password, and `autoscaled` has an effect
# only where no pool is declared.
autoscaled: true

prometheus:
  bearerTokenFile: token
  caFile: ca.crt
  tenant: team-a
  tenantHeader: X-Tenant
