{% from "_helpers.yaml" import field, image, labels, selector, site_affinity %}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: metalman-controller-{{ site.metadata.name }}
  labels: {{ labels("metalman-controller") }}
  # A selector cannot be changed in place.
  annotations: {plimsoll.dev/recreate: "true"}
spec:
  replicas: {{ values.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {{ selector("metalman-controller") }}
  template:
    metadata:
      labels: {{ labels("metalman-controller") }}
    spec:
      serviceAccountName: metalman-controller
      hostNetwork: true
      affinity: {{ site_affinity() }}
      containers:
        - name: metalman
          image: {{ image("metalman") }}
          imagePullPolicy: Always
          args:
            - serve-pxe
            - --site={{ site.metadata.name }}
            {% if values.dhcpAutoInterface %}
            - --dhcp-auto-interface
            {% endif %}
          env:
            - {{ field("POD_NAMESPACE", "metadata.namespace") }}
            - name: METALMAN_APISERVER_URL
              value: {{ cluster.apiServerEndpoint | required("give `--api-server-endpoint`") }}
          ports:
            - {name: http, containerPort: 8880}
            - {name: health, containerPort: 8081}
            - {name: dhcp, containerPort: 67, protocol: UDP}
            - {name: tftp, containerPort: 69, protocol: UDP}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/metalman}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
