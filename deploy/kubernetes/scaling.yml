# Needs an external-metrics adapter that serves `max by (stage) (lungscreen_queue_depth)` under that name.
apiVersion: v1
kind: List
items:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: { name: ingest }
    spec:
      scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: ingest }
      maxReplicas: 4
      metrics:
        - type: External
          external:
            metric: { name: lungscreen_queue_depth, selector: { matchLabels: { stage: ingest } } }
            target: { type: AverageValue, averageValue: "20" }
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: { name: preprocessing }
    spec:
      scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: preprocessing }
      maxReplicas: 20
      metrics:
        - type: External
          external:
            metric: { name: lungscreen_queue_depth, selector: { matchLabels: { stage: preprocessing } } }
            target: { type: AverageValue, averageValue: "10" }
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: { name: radiomics }
    spec:
      scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: radiomics }
      maxReplicas: 4
      metrics:
        - type: External
          external:
            metric: { name: lungscreen_queue_depth, selector: { matchLabels: { stage: radiomics } } }
            target: { type: AverageValue, averageValue: "20" }
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: { name: inference }
    spec:
      scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: inference }
      maxReplicas: 4
      metrics:
        - type: External
          external:
            metric: { name: lungscreen_queue_depth, selector: { matchLabels: { stage: inference } } }
            target: { type: AverageValue, averageValue: "20" }
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: { name: lung-rads }
    spec:
      scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: lung-rads }
      maxReplicas: 4
      metrics:
        - type: External
          external:
            metric: { name: lungscreen_queue_depth, selector: { matchLabels: { stage: lung_rads } } }
            target: { type: AverageValue, averageValue: "20" }
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: { name: risk }
    spec:
      scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: risk }
      maxReplicas: 4
      metrics:
        - type: External
          external:
            metric: { name: lungscreen_queue_depth, selector: { matchLabels: { stage: risk } } }
            target: { type: AverageValue, averageValue: "20" }
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: { name: report }
    spec:
      scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: report }
      maxReplicas: 4
      metrics:
        - type: External
          external:
            metric: { name: lungscreen_queue_depth, selector: { matchLabels: { stage: report } } }
            target: { type: AverageValue, averageValue: "20" }
