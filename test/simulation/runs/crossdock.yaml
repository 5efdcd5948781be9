retention: ${RETENTION:-7d}

alerts:
  - { after: 100ms, to: { name: alerts, file: out/alerts/all.ndjson } }

flows:
  start:
    from: { http: POST /in, key: body.k }
    to: { trigger: job, params: { n: body.n } }

  job:
    from: { schedule: "0 0 29 2 *" }
    steps:
      - map: { fields: { n: body.params.n } }
    to: { name: jobs, file: out/jobs/all.ndjson }
    onComplete: { name: ended, file: out/ended/all.ndjson, map: { fields: { n: body.params.n } } }

  load:
    from: { file: in/load/*.ndjson, settle: 50ms }
    steps:
      - split: "[body]"
      - invoke: { http: POST http://lookup/in, into: answer, timeout: 1s, retry: { attempts: 1000 } }
    to: { name: batches, file: "out/batches/{{ headers.stem }}.json", per: batch }
    onComplete: { name: reports, file: "out/reports/{{ body.run }}.json" }

  group:
    from: { file: in/group/*.ndjson, settle: 50ms }
    steps:
      - aggregate: { size: 5, timeout: 300ms }
    to: { name: groups, file: "out/groups/{{ messageId }}.json" }
    onComplete: { name: reports, file: "out/reports/{{ body.run }}.json" }
