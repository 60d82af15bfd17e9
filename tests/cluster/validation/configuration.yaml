# Valid objects of the configuration, RBAC and policy kinds. None of them affects another's requests.
apiVersion: v1
kind: Namespace
metadata:
  name: other
  labels: {team: shop, pod-security.kubernetes.io/warn: baseline, pod-security.kubernetes.io/warn-version: v1.30}
spec: {finalizers: [kubernetes]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
immutable: true
data: {app.conf: text}
binaryData: {logo.png: AAAA}
---
apiVersion: v1
kind: Secret
metadata: {name: plain}
type: Opaque
stringData: {token: text}
---
apiVersion: v1
kind: Secret
metadata: {name: tls}
type: kubernetes.io/tls
immutable: true
data: {tls.crt: AAAA, tls.key: AAAA}
---
apiVersion: v1
kind: Secret
metadata: {name: registry}
type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: "{}"}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
type: kubernetes.io/basic-auth
stringData: {username: shop}
---
apiVersion: v1
kind: Secret
metadata: {name: ssh}
type: kubernetes.io/ssh-auth
stringData: {ssh-privatekey: text}
---
apiVersion: v1
kind: Secret
metadata: {name: token, annotations: {kubernetes.io/service-account.name: default}}
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: robot}
imagePullSecrets: [{name: registry}]
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits, namespace: limited}
spec:
  limits:
  - type: Container
    min: {cpu: 100m}
    defaultRequest: {cpu: 200m, example.com/gpu: "1"}
    default: {cpu: 500m, example.com/gpu: "1"}
    max: {cpu: "2"}
    maxLimitRequestRatio: {cpu: "4"}
  - {type: Pod, max: {memory: 4Gi}}
  - {type: PersistentVolumeClaim, min: {storage: 1Gi}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: all, namespace: limited}
spec: {hard: {requests.storage: 1Ti, services: "5", count/jobs.batch: "10", requests.example.com/gpu: "2"}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: scoped, namespace: limited}
spec:
  hard: {pods: "10", limits.cpu: "4"}
  scopes: [NotTerminating, NotBestEffort]
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}, {scopeName: Terminating, operator: Exists}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "shop:reader"}
rules: [{apiGroups: [""], resources: [pods], resourceNames: [web], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: monitor}
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/monitor: "true"}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "shop:reader"}
subjects: [{kind: ServiceAccount, name: robot}, {kind: Group, name: developers, apiGroup: rbac.authorization.k8s.io}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: monitors}
roleRef: {kind: ClusterRole, name: monitor}
subjects: [{kind: ServiceAccount, name: robot, namespace: shop}, {kind: User, name: monitor}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
preemptionPolicy: Never
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: isolated}
handler: runsc
overhead: {podFixed: {cpu: 100m}}
scheduling: {nodeSelector: {sandbox: "true"}, tolerations: [{key: sandbox, operator: Exists}]}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: leader}
spec: {holderIdentity: a, leaseDurationSeconds: 15, leaseTransitions: 1}
---
apiVersion: v1
kind: Node
metadata: {name: node-1}
spec: {podCIDR: 10.244.0.0/24, providerID: "example://1", taints: [{key: dedicated, value: web, effect: NoSchedule}]}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.metrics.example.com}
spec:
  group: metrics.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {namespace: shop, name: metrics, port: 443}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: widgets}
webhooks:
- name: check.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  matchPolicy: Exact
  timeoutSeconds: 5
  clientConfig: {service: {namespace: shop, name: hook, path: /check/widgets, port: 443}}
  namespaceSelector: {matchLabels: {team: shop}}
  matchConditions: [{name: named, expression: has(object.metadata.name)}]
  rules: [{operations: [CREATE, UPDATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets, widgets/*], scope: Namespaced}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: widgets}
webhooks:
- name: change.example.com
  admissionReviewVersions: [v1, v1beta1]
  sideEffects: NoneOnDryRun
  reinvocationPolicy: IfNeeded
  clientConfig: {url: "https://127.0.0.1:1/change"}
  rules: [{operations: ["*"], apiGroups: [example.com], apiVersions: ["*"], resources: ["*"]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: widgets}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets], resourceNames: [a]}]
  variables: [{name: size, expression: object.spec.size}]
  validations: [{expression: variables.size < 5, message: too large, reason: Forbidden}]
  auditAnnotations: [{key: size, valueExpression: string(object.spec.size)}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: widgets}
spec:
  policyName: widgets
  validationActions: [Deny, Audit]
  paramRef: {name: settings, namespace: shop, parameterNotFoundAction: Deny}
  matchResources: {objectSelector: {matchLabels: {checked: "true"}}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: robots}
spec:
  matchingPrecedence: 5000
  distinguisherMethod: {type: ByUser}
  priorityLevelConfiguration: {name: robots}
  rules:
  - subjects: [{kind: ServiceAccount, serviceAccount: {namespace: shop, name: robot}}, {kind: Group, group: {name: robots}}]
    resourceRules: [{verbs: [list], apiGroups: [""], resources: [pods], namespaces: [shop]}]
    nonResourceRules: [{verbs: ["*"], nonResourceURLs: [/healthz/*]}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: robots}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 5
    lendablePercent: 50
    limitResponse: {type: Queue, queuing: {queues: 16, handSize: 4, queueLengthLimit: 50}}
