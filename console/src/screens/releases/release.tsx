import { Badge, Button, NativeSelect, Text } from "@mantine/core";
import { Equal, Undo2 } from "lucide-react";
import { useState } from "react";
import { useLocation, useParams, useSearchParams } from "wouter";
import type { ReleaseDetail, ReleaseRow } from "../../../../src/admin/shapes/releases.ts";
import { useApi } from "../../shared/api.ts";
import { Code } from "../../shared/code.tsx";
import { bytes } from "../../shared/format.ts";
import { Page, Section } from "../../shared/page.tsx";
import { Empty, Loaded } from "../../shared/states.tsx";
import { Time } from "../../shared/time.tsx";
import { Changes, languageOf } from "./changes.tsx";
import { Preview, type Target } from "./preview.tsx";
import { howOf } from "./words.ts";

function Differences({ detail, rows }: { detail: ReleaseDetail; rows: ReleaseRow[] }) {
  const [, setQuery] = useSearchParams();
  const { release, against, changes } = detail;
  const others = rows
    .filter((row) => row.release !== release)
    .map((row) => ({
      value: String(row.release),
      label: `Against release ${row.release}${row.current ? " (current)" : ""}`,
    }));
  return (
    <Section
      title="Changes"
      actions={
        others.length > 0 && (
          <NativeSelect
            aria-label="Compare with"
            size="xs"
            data={[...others, ...(rows.at(-1)!.release === release ? [{ value: "", label: "Against nothing" }] : [])]}
            value={against ?? ""}
            onChange={({ currentTarget: { value } }) => setQuery(value ? { against: value } : {}, { replace: true })}
          />
        )
      }
    >
      {changes.length > 0 ? (
        <Changes changes={changes} maxHeight="70vh" />
      ) : (
        <Empty title={`It has the same files as release ${against}`} icon={Equal} />
      )}
    </Section>
  );
}

function Files({ files }: Pick<ReleaseDetail, "files">) {
  const [chosen, choose] = useState("crossdock.yaml");
  const { path, text, bytes: size } = files.find((file) => file.path === chosen) ?? files[0];
  return (
    <Section
      title="Files"
      about="As they were deployed. A secret is shown as the name of its place."
      actions={
        <NativeSelect
          aria-label="File"
          size="xs"
          data={files.map((file) => file.path)}
          value={path}
          onChange={(event) => choose(event.currentTarget.value)}
        />
      }
    >
      {text === undefined ? (
        <Text size="sm" c="dimmed">
          It has {bytes(size)}, and is too big to show, or is not text.
        </Text>
      ) : (
        <Code key={path} label={path} value={text} language={languageOf(path)} maxHeight="60vh" />
      )}
    </Section>
  );
}

export default function Release() {
  const { release = "" } = useParams();
  const [, navigate] = useLocation();
  const [query] = useSearchParams();
  const [target, setTarget] = useState<Target>();
  const detail = useApi<ReleaseDetail>(`/releases/${encodeURIComponent(release)}`, { against: query.get("against") });
  const rows = useApi<ReleaseRow[]>("/releases", {}).data ?? [];
  const { data } = detail;
  return (
    <Page
      title={`Release ${release}`}
      back={{ label: "Releases", href: "/releases" }}
      badge={
        data?.current && (
          <Badge variant="light" color="teal">
            current
          </Badge>
        )
      }
      about={
        data && (
          <>
            {howOf(data)} · {data.by} · <Time at={data.at} absolute />
            {data.note && ` · ${data.note}`}
          </>
        )
      }
      actions={
        data &&
        rows.length > 0 &&
        data.digest !== rows[0].digest && (
          <Button leftSection={<Undo2 size={16} />} onClick={() => setTarget(data.release)}>
            Roll back to this
          </Button>
        )
      }
    >
      <Loaded query={detail}>
        {(shown) => (
          <>
            <Differences detail={shown} rows={rows} />
            <Files files={shown.files} />
          </>
        )}
      </Loaded>
      <Preview target={target} onClose={() => setTarget(undefined)} onDone={() => navigate("/releases")} />
    </Page>
  );
}
