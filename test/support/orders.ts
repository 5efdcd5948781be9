/** The object that most tests of the command use. */
export const ORDER = `objects:
  Order:
    key: id
    fields: { id: string, qty: { type: integer, min: 1 } }
`;
