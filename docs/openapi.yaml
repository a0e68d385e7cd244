openapi: 3.0.3
info:
  title: sliceward's read API
  version: v1
  description: >-
    This API serves sliceward's advice on the TLS listener. Send a Kubernetes bearer token whose
    user may `get` the path as a non-resource URL. That permission shows the workloads of every
    namespace.
security:
  - token: []
paths:
  /v1/workloads:
    get:
      summary: Lists the workloads, starting with those that waste the most money.
      description: Each page comes from the latest advice, so a workload can move between pages.
      parameters:
        - $ref: "#/components/parameters/gpu"
        - $ref: "#/components/parameters/namespace"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: continue, in: query, description: The `continue` value of the previous page., schema: {type: string}}
      responses:
        "200":
          description: One page of workloads.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  total: {type: integer}
                  continue: {type: string, description: The value that fetches the next page. The last page has none.}
                  items:
                    type: array
                    items:
                      type: object
                      required: [namespace, kind, name, gpu]
                      properties:
                        namespace: {type: string}
                        kind: {type: string}
                        name: {type: string}
                        gpu:
                          type: object
                          description: The same object as a WorkloadProfile's `status.gpu`.
                          properties:
                            own:
                              type: object
                              description: What one of its pods uses by itself. It is absent where the data cannot tell.
                              properties:
                                method: {type: string, enum: [dedicated, per-pod, least-squares]}
                                utilizationAvg: {type: number}
                                utilizationP95: {type: number}
                                memoryUsedPeakBytes: {type: integer, format: int64}
        default: {$ref: "#/components/responses/refusal"}
  /v1/workloads/facets:
    get:
      summary: Counts the workloads by status, namespace and GPU model.
      parameters:
        - $ref: "#/components/parameters/gpu"
        - $ref: "#/components/parameters/namespace"
      responses:
        "200":
          description: The counts.
          content:
            application/json:
              schema:
                type: object
                properties:
                  gpu: {$ref: "#/components/schemas/counts"}
                  namespace: {$ref: "#/components/schemas/counts"}
                  model: {$ref: "#/components/schemas/counts"}
        default: {$ref: "#/components/responses/refusal"}
  /v1/nodes:
    get:
      summary: Lists the advice for each GPU node, and the totals for each pool.
      responses:
        "200":
          description: The same JSON that `sliceward report nodes -o json` prints.
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      description: Each item also has the fields of a NodeTwin's status.
                      properties:
                        name: {type: string}
                        pool: {type: string}
                  pools:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string}
                        nodes: {type: integer}
                        gpus: {type: integer}
                        nodesByAdvice: {$ref: "#/components/schemas/counts"}
                        cardsFreed: {type: integer}
                        monthlySavingsUSD: {type: number, description: This is absent if a node that frees GPUs has no price or if no node has both a price and advice.}
        default: {$ref: "#/components/responses/refusal"}
  /v1/nodes/metrics:
    get:
      summary: Gives each GPU node's price, GPUs and sharing, for Prometheus to keep.
      responses:
        "200":
          description: The metrics that costs.md describes, in Prometheus's text format.
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/refusal"}
  /v1/readiness:
    get:
      summary: Says whether there is telemetry for advice, as doctor's check `metrics.dcgm` does.
      responses:
        "200":
          description: The findings.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ready: {type: boolean, description: This is false if any finding is an error.}
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        check: {type: string}
                        severity: {type: string, enum: [ok, warning, error]}
                        message: {type: string}
                        fix: {type: string}
                        subjects: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/refusal"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    gpu:
      name: gpu
      in: query
      description: Selects only the workloads that have one of these statuses.
      explode: true
      schema: {type: array, items: {type: string, enum: [idle, under-used, ok, no-data]}}
    namespace: {name: namespace, in: query, schema: {type: string}}
  schemas:
    counts: {type: object, additionalProperties: {type: integer}}
  responses:
    refusal:
      description: >-
        The status is 400 for a bad parameter, 401 for a missing or unknown token, and 403 if the
        user lacks permission. It is 429 if four requests are already in progress. It is 503 before
        the first advice is ready, or if the token cannot be checked.
      content:
        text/plain:
          schema: {type: string}
