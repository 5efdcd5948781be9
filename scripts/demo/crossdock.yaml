# The project in the screenshots. scripts/demo/hub.js plays its systems.

systems:
  erp: { url: "${ERP_URL}", auth: { bearer: "${ERP_TOKEN}" } }
  warehouse: ${WAREHOUSE_URL}
  crm: ${CRM_URL}
  analytics: sqlite:analytics.db

objects:
  Order:
    key: id
    fields:
      id: string
      customer: string
      country: { type: string, in: [DE, FR, AT, US] }
      qty: { type: integer, min: 1 }
      price: decimal
  Invoice:
    key: number
    fields: { number: string, buyer: string, total: decimal, vat: decimal }

lookups:
  vatRates: { DE: "0.19", FR: "0.20", US: "0" }

maps:
  toInvoice:
    from: Order
    to: Invoice
    fields:
      number: '"INV-" + body.id'
      buyer: body.customer
      total: body.price.times(body.qty)
      vat: body.price.times(body.qty).times(lookup("vatRates", body.country)).round(2)

flows:
  web-orders:
    from: { http: POST /orders, object: Order }
    to: { topic: orders }

  partner-orders:
    from: { file: in/partners/*.csv, object: Order }
    to: { topic: orders }

  invoices:
    from: { topic: orders, object: Order }
    steps:
      - filter: body.price.gt(0)
      - map: toInvoice
    to:
      - { system: erp, http: POST /invoices }
      - { system: analytics, table: invoices }

  shipments:
    from: { topic: orders, object: Order }
    steps:
      - map: { fields: { order: body.id, pieces: body.qty, country: body.country } }
    to: { system: warehouse, http: POST /shipments }

  top-customers:
    from:
      system: analytics
      query: select buyer, count(*) as invoices from invoices group by buyer
      schedule: "30 6 * * MON-FRI"
      timezone: Europe/Berlin
    to: { system: crm, http: POST /rankings }

alerts:
  - { on: [suspended, down], after: 5s, to: { name: on-call, http: "POST ${PAGER_URL}/alerts" } }
