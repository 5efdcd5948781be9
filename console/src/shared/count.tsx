import { Anchor, Text } from "@mantine/core";
import { Link } from "wouter";
import { count } from "./format.ts";

interface Props {
  value: number;
  /** The list of what it counts. */
  href?: string;
  /** Of a number above zero. */
  color?: string;
  /** What it counts, for a screen reader. */
  label?: string;
}

/** A number that opens its own list. A zero is dimmed, and opens nothing. */
export function Count({ value, href, color, label }: Props) {
  if (value === 0 || !href)
    return (
      <Text span inherit c={value === 0 ? "dimmed" : color}>
        {count(value)}
      </Text>
    );
  return (
    <Anchor component={Link} href={href} c={color} fw={600} aria-label={label && `${count(value)} ${label}`}>
      {count(value)}
    </Anchor>
  );
}
