apiVersion: v1
data:
  content: H4sIAAAAAAAA/7yRMUsEMRCF/8urw8m1qa0tbWSL2WRwo5tkyGRPZcl/l3jnFh6CwnJdeHnz3nzMijy+sKsK+7SCJDxy0ZATLEhE705HGLyG5GFxzzLnj8ipwiByJU+VYFckigwLnYIIe5gvQYVcV5OiGaiw69bCMgdHCntsbbhyGsRQSi7avXTgd4oy979xezeDN6puevie7KtDpywYDNiHC8uZq+c8l7zIBegXmqs1fiA1A6E6dUXYHTaKjuDzMt6gU2jRrg4GhSuFxH6Hm21R/zma0mmX8nPO35vbZwAAAP//Rq9Sla4CAAA=
  parts: ""
kind: Secret
metadata:
  annotations:
    opgrade.dev/format: "1"
    opgrade.dev/summary: '{"installation":"op","revision":7,"status":"failed","operation":"rollback","version":"1.2.3","source":"op.yaml","time":"2026-01-02T03:04:05Z","package":"widget","digest":"abc","restores":5,"error":"timed
      out"}'
  labels:
    opgrade.dev/installation: op
    opgrade.dev/revision: "7"
  name: opgrade.op.v7
type: opgrade.dev/revision
