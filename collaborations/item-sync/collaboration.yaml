description: Keeps items, with their prices, alike in any number of systems.

roles:
  members:
    kind: members
    description: "Give each system that has items, as  members: { shop: { system: shop, table: products, id: id } }"

options:
  match:
    default: [sku]
    description: The fields by which items that several systems already had are joined.
  conflicts:
    default: hold
    description: "hold, latest or { prefer: member }."
  massDelete:
    optional: true
    description: "When deletes wait for confirmation, as { count: 100, share: 10% }."
  object:
    type: text
    default: Item
    description: The canonical object's name.
  fields:
    optional: true
    description: Further fields of the canonical object, or other rules for its own.

objects:
  $(object):
    description: A product or a service that is sold or stocked.
    fields:
      sku: { type: string, description: The item's number that people use. }
      name: string
      description: string?
      gtin: { type: string?, description: Its bar code. }
      category: string?
      unit: { type: string?, description: "What it is counted in, as piece or kg." }
      weight: decimal?
      price: { type: decimal?, min: 0, description: Its list price. }
      currency: string?
      active: { type: boolean?, description: It may be sold. }
      prices: ItemPrice[]?
      $merge: $(fields)

  ItemPrice:
    key: list
    fields:
      list: { type: string, description: "The price list, as wholesale." }
      price: { type: decimal, min: 0 }
      currency: string?

syncs:
  $(name):
    object: $(object)
    match: $(match)
    conflicts: $(conflicts)
    massDelete: $(massDelete)
    members: $(members)
