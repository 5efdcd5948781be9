# A table-to-table load behind a web service, which calls back when it is done. Another hub or tool could do this part.
systems:
  erp: ${ERP_URL:-sqlite:demo.db}
  caller: ${CALLBACK_URL:-http://127.0.0.1:8080}

flows:
  loadRequests:
    from: { soap: /loader, operation: StartLoad, object: Load }
    to: { trigger: load, params: { job: body.job } }

  load:
    from: { system: erp, table: sales }
    to: { name: copy, system: warehouse, table: sales_copy, replace: true } # readers never see half a load
    onComplete:
      name: callback
      system: caller
      soap: /callbacks
      operation: LoadDone
      where: body.params.job !== undefined # a run by hand has nobody to call
      map: { fields: { job: body.params.job, loaded: body.delivered, failed: body.suspended } }
