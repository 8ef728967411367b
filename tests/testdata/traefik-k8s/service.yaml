# What the Python charm applies. No relation asks for the last port any longer.
apiVersion: v1
kind: Service
metadata:
  name: edge-lb
  labels:
    app.kubernetes.io/name: edge
    app.kubernetes.io/instance: edge-$MODEL
    kubernetes-resource-handler-scope: traefik-loadbalancer
  annotations:
    lb.test/dropped: "true"
spec:
  type: LoadBalancer
  selector:
    app.kubernetes.io/name: edge
  ports:
    - {name: traefik, port: 8080, targetPort: 8080}
    - {name: traefik-tls, port: 8443, targetPort: 8443}
    - {name: $MODEL-ldap-0, port: 3893, targetPort: 3893}
    - {name: $MODEL-gone-0, port: 5432, targetPort: 5432}
