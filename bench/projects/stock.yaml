objects:
  Movement:
    key: ref
    fields:
      ref: string
      moved_at: datetime
      city: string
      description: { type: string, maxLength: 200 }
      gross: { type: decimal, min: 0 }
      tare: decimal
      hazardous: boolean

flows:
  stock:
    from: { file: in/*.csv, object: Movement }
    steps:
      - map:
          fields:
            ref: body.ref
            at: body.moved_at
            label: body.city + " / " + body.description
            net: body.gross.minus(body.tare)
            handling: 'body.hazardous ? "special" : "normal"'
    to: DESTINATION
