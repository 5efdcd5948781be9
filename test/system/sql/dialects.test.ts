import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { borrow } from "../../../src/adapters/sql/pool.ts";
import { connect } from "../../../src/adapters/sql/system.ts";
import { flow, Project, until, upTo } from "../../support/cli.ts";
import { describeEngines, mariadb, PASSWORD, poolFor, postgres, servers } from "../../support/databases.ts";
import { dialectSuite, failure, linesOf, opened, readAll, slotsOf } from "../../support/dialect-suite.ts";

describeEngines(servers, "the dialect", dialectSuite);

describeEngines([postgres, mariadb], "a connection", (engine) => {
  const isPostgres = engine === postgres;

  test("refused credentials are down, and no password is shown", async () => {
    const { url } = await engine.database();
    const wrong = url.replace(PASSWORD, "canary-wrong");
    const project = new Project(
      `systems: { erp: "${wrong}" }\n${flow("{ system: erp, table: t }", "{ file: out.ndjson }")}`,
    );
    for (const command of [
      ["check", "--connect"],
      ["object", "erp", "t"],
    ]) {
      const { code, stdout, stderr } = await project.cli(...command, "--json");
      expect([code, stderr]).toEqual([1, expect.stringMatching(/password authentication failed|Access denied/)]);
      expect(stdout + stderr).not.toContain("canary");
    }
    await (await connect({ url: wrong, password: PASSWORD }, ".")).close();
  });

  test("a server that says nothing is given up", async () => {
    const silent = createServer().listen(0, "127.0.0.1");
    onTestFinished(() => void silent.close());
    const { port } = (await until(() => silent.address())) as { port: number };
    const system = { url: `${engine.dialect}://hub@127.0.0.1:${port}/erp`, connectTimeout: 50 };
    expect(await failure(connect(system, "."))).toMatchObject({
      fault: "down",
      message: expect.stringMatching(/timeout|TIMEDOUT/),
    });
  });

  test("a database that cannot write is down, and a lock that is not had is busy", async () => {
    const { connection, database, another } = await opened(engine, "create table t (id int primary key)");
    await (await database.session()).sql("begin; insert into t values (1)");
    await connection.run(isPostgres ? "set lock_timeout = 10" : "set innodb_lock_wait_timeout = 0");
    expect(await failure(connection.run("insert into t values (1)"))).toMatchObject({ fault: "busy" });
    const standby = await another();
    await standby.run(`set session ${isPostgres ? "characteristics as " : ""}transaction read only`);
    expect(await failure(standby.run("insert into t values (2)"))).toMatchObject({ fault: "down" });
  });

  test("a statement that is cut off ends in the server too", async () => {
    const { database } = await opened(engine, "create table t (id int primary key)");
    await (await database.session()).sql("begin; insert into t values (1)");
    const list = isPostgres ? "pg_stat_activity where query" : "information_schema.processlist where info";
    const running = async () => (await database.sql(`select 1 from ${list} like 'insert into t select%'`)).length;
    const cut = new AbortController();
    const work = failure(
      borrow(poolFor({ url: database.url }), (one) => one.run("insert into t select 1"), cut.signal),
    );
    await until(running);
    cut.abort("enough");
    expect(await work).toBe("enough");
    await until(async () => !(await running()));
  });

  test("a pool survives a restart, and TLS is verified unless the URL says otherwise", async () => {
    const { url } = await engine.database();
    const files = new Project();
    const [cert, key] = [files.path("cert.pem"), files.path("key.pem")];
    const subject = ["-subj", "/CN=db", "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key];
    execFileSync(
      "openssl",
      ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", ...subject],
      { stdio: "ignore" },
    );
    chmodSync(files.root, 0o755);
    if (process.getuid!() === 0) execFileSync("chown", ["nobody", key]);
    const tried = (address: string, more = {}) =>
      connect({ url: address, ...more }, files.root).then(
        (one) => one.close().then(() => "reached"),
        ({ message }) => message,
      );
    expect(await tried(`${url}?sslmode=require`)).toMatch(/does not support (SSL|secure)/);

    const context = poolFor({ url });
    const ask = () => borrow(context, async (connection) => (await connection.run("select 1")).rows);
    await Promise.all([ask(), ask()]);
    await engine.outage!.stop();
    await engine.outage!.start(
      isPostgres
        ? ["--ssl=on", `--ssl-cert-file=${cert}`, `--ssl-key-file=${key}`]
        : [`--ssl-cert=${cert}`, `--ssl-key=${key}`],
    );
    expect(await Promise.all([ask(), ask()])).toEqual([[["1"]], [["1"]]]);

    const byName = url.replace("127.0.0.1", "localhost");
    expect(await tried(`${url}?sslmode=require`)).toMatch(/self.signed/);
    expect(await tried(url, { ca: "cert.pem" })).toBe("reached");
    expect(await tried(byName, { ca: "cert.pem" })).toMatch(/does not match/);
    expect(await tried(`${byName}?sslmode=verify-ca&sslrootcert=cert.pem`)).toBe("reached");
    expect(await tried(`${url}?sslmode=no-verify`)).toBe("reached");
    expect(await tried(`${url}?sslmode=requir`)).toMatch(/sslmode must be/);
  });

  test("calls procedures and functions by name", async () => {
    const { connection } = await opened(
      engine,
      ...(isPostgres
        ? [
            "create procedure grow(amount int, inout total numeric, out note text) language sql as $$ select total + amount, 'done' $$",
            "create function twice(n int) returns int language sql as 'select n * 2'",
          ]
        : [
            "create procedure grow(amount int, inout total decimal(6,2), out note text) set total = total + amount, note = 'done'",
            "create function twice(n int) returns int deterministic return n * 2",
          ]),
    );
    const { out } = await connection.call(
      "Grow",
      ["total", "Amount"],
      ["1.25", "2"],
      [{ kind: "decimal" }, { kind: "decimal" }],
    );
    expect(out).toMatchObject({
      fields: [
        ["total", "decimal"],
        ["note", "text"],
      ],
      rows: [["3.25", "done"]],
    });
    expect((await connection.call("twice", ["n"], ["4"], [{ kind: "text" }])).rows).toEqual([["8"]]);
    for (const [name, given] of [
      ["twice", "m"],
      ["thrice", "n"],
    ]) {
      expect(await failure(connection.call(name, [given], ["4"], [{ kind: "text" }]))).toMatchObject({
        fault: "statement",
      });
    }
  });
});

describeEngines([postgres], "what is its own", (engine) => {
  test("domains, enums, arrays, identity and computed columns, whatever the server's settings", async () => {
    const { database, another } = await opened(
      engine,
      `create type mood as enum ('sad', 'a b'); create domain price as numeric(8,2) not null default 0;
      create table t (id int generated always as identity primary key, p price, m mood, ms mood[], grid numeric[], docs jsonb[],
        flags bool[], days date[], day date, twice int generated always as (id * 2) stored)`,
    );
    await database.sql(`alter database ${database.name} set datestyle = 'German'`);
    const connection = await another();
    const table = (await connection.describe("public.T"))!;
    expect(table.columns[0]).toMatchObject({ generated: "identity", defaulted: true });
    expect(table.columns[1]).toMatchObject({ kind: "decimal", scale: 2, nullable: false, defaulted: true });
    expect(table.columns[9].generated).toBe("computed");
    const row = [
      "7",
      "1.50",
      "sad",
      '["a b",null]',
      "[[1.25,9007199254740993],[0,-1]]",
      '[{"a": "\\"{,}"},[1]]',
      "[true]",
      "[]",
      "2026-03-01",
    ];
    await connection.upsert!(table, slotsOf(table).slice(0, 9), linesOf([row]), ["id"]);
    await connection.insert(table, slotsOf(table).slice(0, 9), linesOf([["8", ...row.slice(1)]]));
    expect((await readAll(connection, "select * from t")).rows).toEqual([
      [...row, "14"],
      ["8", ...row.slice(1), "16"],
    ]);
  });

  test("names the bad row of a bulk load, and writes through views and security policies", async () => {
    const { connection, database } = await opened(
      engine,
      `create table t (id int primary key, v varchar(20)); create view v as select * from t;
      create user clerk; grant all on t to clerk; alter table t enable row level security; create policy p on t using (id < 5000)`,
    );
    const rows = upTo(2000).map((id) => [`${id}`, "x".repeat(id === 1500 ? 21 : 20)]);
    const load = async (name: string, some: string[][]) => {
      const table = (await connection.describe(name))!;
      await connection.upsert!(table, slotsOf(table), linesOf(some), ["id"]);
    };
    expect(await failure(load("t", rows))).toMatchObject({ fault: "refused", row: 1499 });
    const gone = (await connection.describe("t"))!;
    expect(await failure(connection.insert({ ...gone, sql: "gone" }, slotsOf(gone), linesOf(rows)))).toMatchObject({
      fault: "statement",
    });
    await load("v", rows.slice(0, 1000));
    await connection.run("set role clerk");
    await load("t", rows.slice(0, 1400));
    expect(await failure(load("t", [["5000", "x"]]))).toMatchObject({ fault: "refused" });
    expect(await database.sql("select count(*) from t")).toEqual([["1400"]]);
  });

  test("a query may end as people end it, and ask whether a value is null", async () => {
    const { connection } = await opened(engine);
    for (const end of [";", " -- note", "; -- note", " ;\n"])
      expect((await readAll(connection, `select 1${end}`)).rows).toEqual([["1"]]);
    expect((await connection.run("select 1 where $1 is null or 1 = $2", [null, null])).rows).toEqual([["1"]]);
    expect(await failure(readAll(connection, "select 1 / (50000 - n) from generate_series(1, 50000) n"))).toMatchObject(
      { message: "division by zero" },
    );
    expect((await connection.run("select 2")).rows).toEqual([["2"]]);
  });

  test("a parameter that is a time loses no zone", async () => {
    const { connection } = await opened(engine, "create table t (at timestamp, since timestamptz, note text)");
    const insert = (column: string) =>
      connection.runEach(
        `insert into t (${column}) values ($1)`,
        [[null], ["2026-03-01T00:15:00+13:00"]],
        [{ kind: "text" }],
      );
    expect(await failure(insert("at"))).toMatchObject({ fault: "refused", row: 1 });
    await insert("since");
    await insert("note");
    expect((await connection.run("select count(at), count(since), count(note) from t")).rows).toEqual([
      ["0", "1", "1"],
    ]);
  });
});

describeEngines([mariadb], "what is its own", (engine) => {
  test("bits, unsigned numbers, floats, zero dates and shapes, whatever the server's mode", async () => {
    const { connection, database, another } = await opened(
      engine,
      `create table t (id int auto_increment primary key, one bit(1), bits bit(64), big bigint unsigned, f float, flag tinyint(1),
        day date, at datetime, span time(3), y year, p point, e enum('a','b'), v varchar(2))`,
      `set sql_mode = 'NO_AUTO_VALUE_ON_ZERO'; insert into t values (0, 1, ~0, ~0, 16777216, 2, '0000-00-00', '0000-00-00', '-838:00:00.5', 1999, st_geomfromtext('point(1 2)', 4326), 'b', '')`,
    );
    const { rows } = await readAll(connection, "select * from t");
    expect(rows[0].slice(0, 10)).toEqual([
      "0",
      "t",
      "18446744073709551615",
      "18446744073709551615",
      "16777216",
      "2",
      "0000-00-00",
      "0000-00-00 00:00:00",
      "-838:00:00.500",
      "1999",
    ]);
    await database.sql("delete from t; set global sql_mode = 'EMPTY_STRING_IS_NULL'");
    const lax = await another().finally(() => database.sql("set global sql_mode = default"));
    const table = (await lax.describe("t"))!;
    await lax.insert(table, slotsOf(table), linesOf(rows));
    expect((await lax.run("select * from t")).rows).toEqual(rows);
    expect(await database.sql("select st_srid(p) from t")).toEqual([["4326"]]);
    expect(await failure(lax.insert(table, slotsOf(table).slice(-1), linesOf([["a"], ["abc"]])))).toMatchObject({
      fault: "refused",
      row: 1,
    });
  });

  test("tells a table that has no transactions", async () => {
    const { connection } = await opened(
      engine,
      "create table a (id int) engine MyISAM; create table b (id int); create view c as select * from b",
    );
    const described = [await connection.describe("a"), await connection.describe("b"), await connection.describe("c")];
    expect(described.map((table) => table!.transient)).toEqual([true, false, false]);
  });

  test("waits for a table that is being changed, although the catalog hides it from a transaction", async () => {
    const { connection, database } = await opened(
      engine,
      "create table a (id int primary key); create table b (id int); create table c (id int)",
    );
    const [holder, changer] = [await database.session(), await database.session()];
    await holder.sql("begin; select * from b");
    // It takes `a`, and then waits for `b`.
    const changed = changer.sql("rename table a to t, b to a, t to b");
    const states = "select 1 from information_schema.processlist where db = database() and state like ?";
    await until(async () => (await connection.run(states, ["%metadata lock"])).count);
    await connection.begin();
    await connection.run("select * from c");
    const described = connection.describe("a");
    await until(() => Promise.race([described.then(() => true), waits()]));
    await holder.sql("commit");
    await changed;
    expect(await described).toMatchObject({ name: "a", key: [], columns: [{ name: "id" }] });

    async function waits() {
      return (await database.sql(states.replace("?", "'User sleep'"))).length;
    }
  });

  test("a value is never compared as something else, and one that is too large is refused", async () => {
    const { connection } = await opened(
      engine,
      "create table t (id int, at timestamp null, v longtext); insert into t values (12, '2026-03-01 00:00:00', '')",
    );
    const table = (await connection.describe("t"))!;
    const [id, , text] = slotsOf(table);
    expect(
      await failure(connection.run("select 1 from t where id = ?", ["12abc"], [{ ...id, kind: "text" }])),
    ).toMatchObject({ fault: "refused" });
    const at = (kind: "text" | "datetime") =>
      connection.run("select id from t where at = ?", ["2026-03-01T13:00:00+13:00"], [{ kind }]);
    expect((await at("datetime")).rows).toEqual([["12"]]);
    expect((await failure(at("text"))).message).toMatch(/ignored the zone/);
    expect(await failure(connection.insert(table, [text], linesOf([["é".repeat(9_000_000)]])))).toMatchObject({
      fault: "refused",
      row: 0,
    });
    expect(connection.closed).toBe(false);
  });
});
