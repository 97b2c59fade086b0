apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  namespace: team2
  name: kelpie-ledger-statefulset-dc223134
  labels:
    kelpie/quarantine: "true"
  annotations:
    kelpie/format: "1"
    kelpie/kind: StatefulSet
    kelpie/workload: ledger
    kelpie/uid: 88cf50b0-2372-4951-b6cf-889cfa9ec5a4
    kelpie/by: on-call
    kelpie/at: "2027-01-02T11:00:40Z"
    kelpie/reason: card changed outside a release
    kelpie/run: p4x2m7c5qa
    kelpie/pods: ledger-0 ledger-1 ledger-2
    kelpie/undo: '{"fence":{"value":"k3v7q2m5xa","wasPartition":1},"adminPolicy":{"group":"policy.networking.k8s.io","version":"v1beta1","kind":"ClusterNetworkPolicy","plural":"clusternetworkpolicies","name":"kelpie-team2-ledger-dc223134"},"registrations":[{"group":"mcp.kuadrant.io","version":"v1alpha1","kind":"MCPServerRegistration","plural":"mcpserverregistrations","namespace":"team2","name":"ledger","uid":"0b9f6c1e-7a55-4c0e-9d55-3f1f0e6f2a10"}],"stop":{"wasReplicas":3}}'
    kelpie/proof: '{"result":"enforced","detail":"on node a, a policy stopped a working connection, by ingress and by egress","at":"2027-01-02T11:00:52Z"}'
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: ledger
  policyTypes: [Ingress, Egress]
