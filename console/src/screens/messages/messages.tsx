import { Button, Paper, Text } from "@mantine/core";
import { RefreshCw, SearchX } from "lucide-react";
import { useState } from "react";
import { Redirect, useLocation, useSearch } from "wouter";
import type { Journey } from "../../../../src/admin/shapes/journey.ts";
import type { FilterQuery, Row } from "../../../../src/admin/shapes/messages.ts";
import { queries, useApi } from "../../shared/api.ts";
import { messageHref, messagesHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { Page } from "../../shared/page.tsx";
import { Empty, Loading } from "../../shared/states.tsx";
import { Filters, NAMES, type Asked } from "./filters.tsx";
import { useFinder } from "./finder.ts";
import { ID } from "./linked.tsx";
import { Results } from "./results.tsx";

const KEPT = "A finished message is kept only for as long as the project's retention says.";

export default function Messages() {
  const search = useSearch();
  const [, navigate] = useLocation();
  const [round, setRound] = useState(0);
  const given = new URLSearchParams(location.search);
  const asked: Asked = Object.fromEntries(NAMES.flatMap((name) => (given.get(name) ? [[name, given.get(name)]] : [])));
  const { q = "", order, ...filter } = asked;
  const again = () => {
    queries.removeQueries({ queryKey: ["/messages"] });
    setRound(round + 1);
  };
  const change = (changes: Asked) => {
    const href = messagesHref({ ...asked, ...changes });
    if (href === messagesHref(asked)) again();
    else navigate(href);
  };
  const props = { text: q.trim(), filter, order, again };
  const Found = props.text === "" ? Listed : new RegExp(`^${ID}$`).test(props.text) ? ById : ByText;
  return (
    <Page
      title="Messages"
      actions={
        <Button variant="default" size="xs" leftSection={<RefreshCw size={14} />} onClick={again}>
          Refresh
        </Button>
      }
    >
      <Paper withBorder p="md">
        <Filters asked={asked} onChange={change} />
      </Paper>
      <Found key={`${round} ${search}`} {...props} />
    </Page>
  );
}

interface Props {
  text: string;
  filter: FilterQuery;
  order?: string;
  again: () => void;
}

function Listed({ filter, order, again }: Props) {
  const [, navigate] = useLocation();
  const narrowed = Object.keys(filter).length > 0;
  const clear = (
    <Button variant="default" size="xs" onClick={() => navigate("/messages")}>
      Clear the filters
    </Button>
  );
  return (
    <Results
      title={narrowed ? "Messages that match" : "All messages"}
      filter={filter}
      finder={useFinder(filter, order)}
      onChanged={filter.search === undefined ? undefined : again}
      empty={
        narrowed ? (
          <Empty title="No message matches" icon={SearchX} action={clear}>
            {KEPT}
          </Empty>
        ) : (
          <Empty title="No messages yet">Each message that a flow takes in is listed here. {KEPT}</Empty>
        )
      }
    />
  );
}

/** Text that only looks like an id may still be a key, or be in a body. */
function ById(props: Props) {
  const { data, error } = useApi<Journey>(messageHref(props.text));
  return error ? <ByText {...props} /> : data ? <Redirect to={messageHref(props.text)} replace /> : <Loading />;
}

function ByText(props: Props) {
  const { text, order } = props;
  const { bodies } = useLogin().rights;
  const filter = { ...props.filter, key: text };
  const finder = useFinder(filter, order);
  const none = (
    <Text size="sm" c="dimmed" px="md" pb="md">
      No message has exactly this key. {!bodies && 'To search their text as well takes the right "bodies".'}
    </Text>
  );
  return (
    <>
      <Results title={`With the key “${text}”`} filter={filter} finder={finder} empty={none} />
      {bodies && finder.last && <Scanned {...props} except={finder.rows} />}
    </>
  );
}

function Scanned({ text, order, again, except, ...props }: Props & { except: Row[] }) {
  const { sensitive } = useLogin().rights;
  const filter = { ...props.filter, search: text };
  return (
    <Results
      title={`${except.length > 0 ? "Others that contain" : "Containing"} “${text}”`}
      filter={filter}
      finder={useFinder(filter, order)}
      except={except}
      onChanged={again}
      empty={
        except.length > 0 ? (
          <Text size="sm" c="dimmed" px="md" pb="md">
            No other message has this text in its body, headers or error.
          </Text>
        ) : (
          <Empty title="No message contains this text" icon={SearchX}>
            {KEPT} {!sensitive && "Fields that are marked as sensitive are not searched."}
          </Empty>
        )
      }
    />
  );
}
