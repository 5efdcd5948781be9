/** Keys and names that a later version will take, so that they are not called misspellings. */
const PLANNED = {
  key: `syncs processes partners alerts store topic table query queue socket soap mail schedule flow process partner trigger
    rate window backup after unmatched page since expect start changes timezone oauth2 mtls reply onComplete split aggregate
    dedupe choose invoke gather xref parse render xslt xsd schema layouts group copybook guide sensitive`,
  format: "xlsx fixed x12 edifact hl7 feed",
  type: "ref",
};

export function isPlanned(thing: string, name: string): boolean {
  return Object.hasOwn(PLANNED, thing) && PLANNED[thing as keyof typeof PLANNED].split(/\s+/).includes(name);
}
