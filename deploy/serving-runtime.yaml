# Set the image to the one that you built from deploy/Dockerfile and pushed.
apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: inferry
spec:
  supportedModelFormats:
    - {name: inferry, version: "1", autoSelect: true}
    - {name: onnx, version: "1"}
  protocolVersions: [v2, v1]
  containers:
    - name: kserve-container
      image: registry.example.com/inferry:latest
      args: ["{{.Name}}=/mnt/models", --port=8080, --no-grpc]
      env:
        - name: INFERRY_API_KEY
          valueFrom:
            secretKeyRef: {name: inferry, key: api-key}
      ports:
        - {containerPort: 8080, protocol: TCP}
      # The port opens only once the model is warm, which may take minutes.
      startupProbe:
        httpGet: {path: /v2/health/ready, port: 8080}
        periodSeconds: 2
        failureThreshold: 150
      readinessProbe:
        httpGet: {path: /v2/health/ready, port: 8080}
        periodSeconds: 5
        timeoutSeconds: 3
      livenessProbe:
        httpGet: {path: /v2/health/live, port: 8080}
        periodSeconds: 10
        timeoutSeconds: 5
      # The server takes a thread for each CPU of the limit.
      resources:
        requests: {cpu: "2", memory: 2Gi}
        limits: {cpu: "2", memory: 2Gi}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: scratch, mountPath: /tmp}
  volumes:
    - {name: scratch, emptyDir: {}}
