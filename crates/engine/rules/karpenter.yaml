# Karpenter. From kubernetes-sigs/karpenter pkg/apis/v1/nodepool_status.go.
- {apiVersion: karpenter.sh/v1, kind: NodePool, current: "holds('Ready')"}
- {apiVersion: karpenter.sh/v1, kind: NodeClaim, current: "holds('Ready')"}
- {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, current: "holds('Ready')"}
- {apiVersion: karpenter.azure.com/v1beta1, kind: AKSNodeClass, current: "holds('Ready')"}
