# yaml-language-server: $schema=crossdock.schema.json

# Start `crossdock serve`, and in another terminal, in this folder:
#
#   . ./.env
#   curl http://127.0.0.1:8080/shipments -H "Authorization: Bearer $WEBHOOK_TOKEN" \
#     -H "Content-Type: application/json" -d @samples/shipment.json
#
# The answer, 202, comes once the request is on disk.

# A request that breaks one of these rules gets a 422 that names the field, and nothing is stored.
objects:
  Shipment:
    key: id # the events of one shipment stay in order
    fields:
      id: string
      carrier: string
      status: { type: string, in: [shipped, delivered, lost] }
      weight: { type: decimal, min: 0 }
      at: datetime

flows:
  shipments:
    from:
      http: POST /shipments
      auth: { bearer: "${WEBHOOK_TOKEN}" } # from .env, which stays out of version control
      object: Shipment
    to:
      # Every event is added to this file.
      - { name: log, file: out/shipments.ndjson }
      # A lost shipment also gets a file of its own.
      - { name: claims, file: "out/claims/{{ key }}.json", overwrite: true, where: body.status === "lost" }
