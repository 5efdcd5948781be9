import { Anchor } from "@mantine/core";
import { Link } from "wouter";
import { messageHref } from "../../shared/links.ts";

export const ID = String.raw`[a-z0-9]{19}-\d+`;

export function MessageLink({ id }: { id: string }) {
  return (
    <Anchor component={Link} href={messageHref(id)} inherit ff="monospace" underline="always">
      {id}
    </Anchor>
  );
}

/** Text in which each message's id leads to that message. */
export function Linked({ text }: { text: string }) {
  return text
    .split(new RegExp(`\\b(${ID})\\b`))
    .map((part, at) => (at % 2 ? <MessageLink key={at} id={part} /> : part));
}
