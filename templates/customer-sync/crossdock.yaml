# yaml-language-server: $schema=crossdock.schema.json

# Two systems have customers, each with its own ids and its own shape. Try:
#
#   crossdock run
#   sqlite3 erp.db "update customers set city = 'Bremen' where customer_no = 5001"
#   crossdock run
#   sqlite3 crm.db "select * from addresses"
#   crossdock xref customers crm 1

# `crossdock init` made crm.db and erp.db from crm.sql and erp.sql. For your own databases, set CRM_URL and ERP_URL in
# the environment or in .env, as postgres://hub:secret@db.example.com/erp.
systems:
  crm: ${CRM_URL:-sqlite:crm.db}
  erp: ${ERP_URL:-sqlite:erp.db}

collaborations:
  customers:
    # It brings the canonical Customer: name, firstName, lastName, company, email, taxId, currency, creditLimit, blocked,
    # addresses (type, street, city, region, postalCode, country) and phones (type, number).
    use: customer-sync
    match: [email] # joins the customers that both systems have already
    members:
      # Its shape is close to the canonical one, so names are enough. What is not listed has the same name, or no column.
      crm:
        system: crm
        table: contacts
        id: contact_id
        changes: trigger
        children:
          addresses: { table: addresses, on: { contact_id: contact_id } }
          phones: { table: phones, on: { contact_id: contact_id } }
        fields:
          name: full_name
          email: mail
          creditLimit: credit_limit
          addresses: { fields: { postalCode: zip } }

      # It has one address and one phone number, in the customer's own row, so it needs maps.
      erp:
        system: erp
        table: customers
        id: customer_no
        changes: trigger
        owns: [creditLimit] # a change elsewhere is put back
        in: fromErp
        out: toErp

maps:
  fromErp:
    to: Customer
    fields:
      name: body.name
      email: body.email
      creditLimit: body.credit_limit
      addresses:
        each: "body.street || body.city || body.postcode ? body : null"
        fields: { type: { value: billing }, street: body.street, city: body.city, postalCode: body.postcode }
      phones:
        each: body.phone || null
        fields: { type: { value: main }, number: body }

  toErp:
    from: Customer
    fields:
      name: body.name
      email: body.email
      credit_limit: body.creditLimit
      street: body.addresses?.find((one) => one.type === "billing")?.street
      city: body.addresses?.find((one) => one.type === "billing")?.city
      postcode: body.addresses?.find((one) => one.type === "billing")?.postalCode
      phone: body.phones?.find((one) => one.type === "main")?.number
