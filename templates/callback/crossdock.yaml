# yaml-language-server: $schema=crossdock.schema.json

# A SOAP request starts a process. That starts a load through the loader's web service, waits for the loader's SOAP
# callback, and then reads the fresh data. This hub plays the loader too, in loader.yaml.
include: loader.yaml

# `crossdock init` made demo.db from setup.sql. Set these in the environment or in .env for your own systems.
systems:
  warehouse: ${WAREHOUSE_URL:-sqlite:demo.db}
  loader: ${LOADER_URL:-http://127.0.0.1:8080}

objects:
  ReportRequest:
    key: reference
    fields: { reference: { type: string, pattern: "^[\\w-]+$" }, region: string }
  Load:
    fields: { job: string }
  LoadDone:
    key: job # by which it finds its instance
    fields: { job: string, loaded: integer, failed: integer }
  Sales:
    fields: { orders: integer, units: integer }

processes:
  report: processes/report.ts

flows:
  requests:
    from: { soap: /reports, operation: RequestReport, object: ReportRequest }
    to: { process: report }

  callbacks:
    from: { soap: /callbacks, operation: LoadDone, object: LoadDone }
    to: { topic: loads }

  # The process calls these three, so they have no `from`.
  startLoad:
    steps:
      - validate: Load
      - invoke: { name: loader, system: loader, soap: /loader, operation: StartLoad }

  readSales:
    steps:
      - invoke:
          name: sales
          system: warehouse
          query: select count(*) as orders, coalesce(sum(units), 0) as units from sales_copy where region = :region
          one: true
      - validate: Sales

  writeReport:
    to: { name: file, file: "out/{{ key }}.json", overwrite: true }
