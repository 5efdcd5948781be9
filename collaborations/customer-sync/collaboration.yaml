description: Keeps customers, with their addresses and phone numbers, alike in any number of systems.

roles:
  members:
    kind: members
    description: "Give each system that has customers, as  members: { crm: { system: crm, table: contacts, id: id } }"

options:
  match:
    default: [email]
    description: The fields by which customers that several systems already had are joined.
  conflicts:
    default: hold
    description: "hold, latest or { prefer: member }."
  massDelete:
    optional: true
    description: "When deletes wait for confirmation, as { count: 100, share: 10% }."
  object:
    type: text
    default: Customer
    description: The canonical object's name.
  fields:
    optional: true
    description: Further fields of the canonical object, or other rules for its own.

objects:
  $(object):
    description: A person or a company that buys. Each system's own id for it is cross-referenced, and is no field.
    fields:
      name: { type: string, description: "The whole name, of a person or a company." }
      firstName: string?
      lastName: string?
      company: { type: string?, description: The company that a person buys for. }
      email: string?
      taxId: string?
      currency: string?
      creditLimit: decimal?
      blocked: { type: boolean?, description: No order is to be taken. }
      addresses: CustomerAddress[]?
      phones: CustomerPhone[]?
      $merge: $(fields)

  CustomerAddress:
    key: type
    fields:
      type: { type: string, description: "Tells a customer's addresses apart, as billing or shipping." }
      street: string?
      city: string?
      region: string?
      postalCode: string?
      country: string?

  CustomerPhone:
    key: type
    fields:
      type: { type: string, description: "Tells a customer's numbers apart, as main, mobile or fax." }
      number: string

syncs:
  $(name):
    object: $(object)
    match: $(match)
    conflicts: $(conflicts)
    massDelete: $(massDelete)
    members: $(members)
