-- A released migration is never edited. SCHEMA stands for the store's quoted schema.

-- Any user of a database can listen on any channel, so ours has a name that cannot be guessed.
CREATE TABLE SCHEMA.channel (name text NOT NULL);
INSERT INTO SCHEMA.channel VALUES ('troth_' || replace(gen_random_uuid()::text, '-', ''));

-- One row for each open store, so that one heartbeat renews all of its leases.
CREATE TABLE SCHEMA.owners (
    id uuid PRIMARY KEY,
    process text NOT NULL,
    lease interval NOT NULL,
    expires_at timestamptz NOT NULL,
    last_group bigint NOT NULL,
    last_results jsonb NOT NULL
) WITH (fillfactor = 20);

CREATE SEQUENCE SCHEMA.epochs;
CREATE TABLE SCHEMA.runs (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    epoch bigint NOT NULL,
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    length integer NOT NULL,
    watched smallint NOT NULL DEFAULT 0,  -- 1: tell of a status. 2: tell of everything.
    cancel_requested boolean NOT NULL DEFAULT false,
    owner uuid,
    id text COLLATE "C" NOT NULL UNIQUE,
    workflow text COLLATE "C" NOT NULL,
    status text COLLATE "C"
) WITH (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.01);
-- No index holds what an append changes, so that it rewrites the row in place.
CREATE INDEX runs_by_age ON SCHEMA.runs (created_at, number);
CREATE INDEX runs_by_status ON SCHEMA.runs (status, created_at, number);
CREATE INDEX runs_by_workflow ON SCHEMA.runs (workflow, created_at, number);
CREATE INDEX runs_by_owner ON SCHEMA.runs (owner) WHERE owner IS NOT NULL;

CREATE TABLE SCHEMA.records (
    run bigint NOT NULL,
    position integer NOT NULL,
    crc32 integer NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (run, position)
) WITH (autovacuum_vacuum_scale_factor = 0.02);

-- A space or a key can be any text of any length, so each is found by a digest.
CREATE SEQUENCE SCHEMA.versions;
CREATE TABLE SCHEMA.shared (
    id uuid PRIMARY KEY,
    space_id uuid NOT NULL,
    number bigint NOT NULL,
    version bigint NOT NULL,
    expires_at double precision,
    space bytea NOT NULL,
    key bytea NOT NULL,
    value bytea NOT NULL
);
CREATE INDEX shared_in_order ON SCHEMA.shared (space_id, number);
CREATE INDEX shared_by_expiry ON SCHEMA.shared (expires_at) WHERE expires_at IS NOT NULL;

-- No heartbeat can arrive while the server is down, so a restart renews every lease once.
CREATE FUNCTION SCHEMA.is_alive(owner uuid) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM SCHEMA.owners o
        WHERE o.id = owner AND greatest(o.expires_at, pg_postmaster_start_time() + o.lease) > now()
    )
$$;

-- The fence. A lease that has run out holds until someone else takes the run.
CREATE FUNCTION SCHEMA.is_current(owner uuid, epoch bigint, claimant uuid, claimed bigint)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$ SELECT owner = claimant AND epoch = claimed $$;

CREATE FUNCTION SCHEMA.tell(note text) RETURNS void LANGUAGE sql AS $$
    SELECT pg_notify(name, note) FROM SCHEMA.channel
$$;

-- A piece is [start, length, …] in the bytes that came with the group.
CREATE FUNCTION SCHEMA.piece(bodies bytea, piece jsonb) RETURNS bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT substring(bodies FROM (piece->0)::integer + 1 FOR (piece->1)::integer)
$$;

-- A server that is set to wait for its replicas too keeps that setting.
CREATE FUNCTION SCHEMA.set_commit(must_sync boolean) RETURNS text LANGUAGE sql AS $$
    SELECT set_config('synchronous_commit', CASE
        WHEN NOT must_sync THEN 'off'
        ELSE coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on')
    END, true)
$$;

-- It gives how closely the run is watched. A repeat, however late, changes nothing.
CREATE FUNCTION SCHEMA.append_1(me uuid, change jsonb, bodies bytea)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    run_id text COLLATE "C" := change->>'run';
    claimed bigint := (change->'epoch')::bigint;
    start integer := (change->'position')::integer;
    stop integer := start + jsonb_array_length(change->'entries');
    new_status text := change->>'status';
    run_number bigint;
    run_watched smallint;
    entry jsonb;
BEGIN
    UPDATE SCHEMA.runs SET
        length = greatest(length, stop),
        status = CASE WHEN length > stop THEN status ELSE new_status END,
        updated_at = now()
    WHERE id = run_id AND SCHEMA.is_current(owner, epoch, me, claimed) AND length >= start
    RETURNING number, watched INTO run_number, run_watched;
    IF NOT FOUND THEN
        PERFORM FROM SCHEMA.runs WHERE id = run_id AND SCHEMA.is_current(owner, epoch, me, claimed);
        RETURN CASE WHEN FOUND THEN '"behind"' ELSE '"lost"' END;
    END IF;
    FOR place IN start .. stop - 1 LOOP
        entry := change->'entries'->(place - start);
        INSERT INTO SCHEMA.records
        VALUES (run_number, place, (entry->2)::integer, SCHEMA.piece(bodies, entry))
        ON CONFLICT DO NOTHING;
    END LOOP;
    IF run_watched = 2 OR (run_watched = 1 AND new_status IS NOT NULL) THEN
        PERFORM SCHEMA.tell(run_id);
    END IF;
    RETURN run_watched::text::jsonb;
END
$$;

-- A write is one statement, so no transaction waits on a client that may be frozen.
-- A group that is sent again changes nothing, and gets the results that it got the first time.
-- Plans are kept, and one that was made for an empty table would scan a full one.
CREATE FUNCTION SCHEMA.apply_1(
    me uuid, my_process text, lease_seconds float8, serial bigint, changes jsonb, bodies bytea
) RETURNS jsonb LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    change jsonb;
    results jsonb[] := '{}';
    result jsonb;
    earlier record;
    run_id text COLLATE "C";
    run_number bigint;
    run_owner uuid;
    run_watched smallint;
    claimed bigint;
    must_sync boolean := false;
    has_put boolean := false;
BEGIN
    -- The first try may still be running, on a connection that its client has given up.
    PERFORM pg_advisory_xact_lock(hashtextextended(me::text, 0));
    SELECT last_group, last_results INTO earlier FROM SCHEMA.owners WHERE id = me;
    IF NOT FOUND THEN
        DELETE FROM SCHEMA.owners WHERE id IN (
            SELECT id FROM SCHEMA.owners WHERE expires_at < now() - interval '7 days'
            FOR UPDATE SKIP LOCKED
        );
    ELSIF earlier.last_group >= serial THEN
        RETURN earlier.last_results;
    END IF;

    FOR change IN SELECT jsonb_array_elements(changes) LOOP
        run_id := change->>'run';
        claimed := (change->'epoch')::bigint;
        result := 'null';
        must_sync := must_sync OR change->'sync' IS NOT DISTINCT FROM 'true';
        CASE change->>'type'
        WHEN 'append' THEN
            result := SCHEMA.append_1(me, change, bodies);
        WHEN 'add' THEN
            INSERT INTO SCHEMA.runs (id, workflow, status, length, owner, epoch, created_at, updated_at)
            VALUES (
                run_id,
                change->>'workflow',
                change->>'status',
                jsonb_array_length(change->'entries'),
                CASE WHEN (change->'owned')::boolean THEN me END,
                nextval('SCHEMA.epochs'),
                coalesce(to_timestamp((change->>'created_at')::float8), clock_timestamp()),
                coalesce(to_timestamp((change->>'updated_at')::float8), clock_timestamp())
            )
            ON CONFLICT (id) DO NOTHING RETURNING number, epoch INTO run_number, claimed;
            result := CASE WHEN FOUND THEN to_jsonb(claimed) ELSE '"exists"' END;
            INSERT INTO SCHEMA.records
            SELECT run_number, place - 1, (entry->2)::integer, SCHEMA.piece(bodies, entry)
            FROM jsonb_array_elements(change->'entries') WITH ORDINALITY AS e (entry, place)
            WHERE run_number IS NOT NULL;
        WHEN 'acquire' THEN
            -- Locked first, so that the check sees the heartbeat of a racer who has just won.
            SELECT number, owner INTO run_number, run_owner FROM SCHEMA.runs WHERE id = run_id
            FOR UPDATE;
            IF NOT FOUND THEN
                result := '"missing"';
            ELSIF run_owner IS NOT NULL AND (run_owner = me OR SCHEMA.is_alive(run_owner)) THEN
                result := '"busy"';
            ELSE
                UPDATE SCHEMA.runs
                SET owner = me, epoch = nextval('SCHEMA.epochs'), cancel_requested = false
                WHERE number = run_number RETURNING to_jsonb(epoch) INTO result;
            END IF;
        WHEN 'release' THEN
            UPDATE SCHEMA.runs SET owner = NULL, cancel_requested = false
            WHERE id = run_id AND owner = me AND epoch = claimed;
        WHEN 'keep_only' THEN
            UPDATE SCHEMA.runs SET owner = NULL, cancel_requested = false
            WHERE owner = me AND epoch NOT IN (
                SELECT kept::bigint FROM jsonb_array_elements(change->'epochs') kept
            );
        WHEN 'delete' THEN
            DELETE FROM SCHEMA.runs WHERE id = run_id AND SCHEMA.is_current(owner, epoch, me, claimed)
            RETURNING number, watched INTO run_number, run_watched;
            IF FOUND THEN
                DELETE FROM SCHEMA.records WHERE run = run_number;
                PERFORM SCHEMA.tell(run_id) WHERE run_watched > 0;
            ELSE
                result := '"lost"';
            END IF;
        WHEN 'cancel' THEN
            UPDATE SCHEMA.runs SET cancel_requested = owner IS NOT NULL WHERE id = run_id;
            result := CASE WHEN FOUND THEN result ELSE '"missing"' END;
        WHEN 'watch' THEN
            UPDATE SCHEMA.runs SET watched = (change->'level')::smallint
            WHERE id = run_id AND watched < (change->'level')::smallint
                AND coalesce(status, '') NOT IN ('done', 'cancelled');
        WHEN 'tell' THEN
            PERFORM SCHEMA.tell(run_id || E'\n' || (change->>'note'));
        WHEN 'put' THEN
            -- With a version, only if the value still has it. One that is absent has version 0.
            INSERT INTO SCHEMA.shared AS had
            SELECT
                (change->>'id')::uuid, (change->>'space_id')::uuid, fresh, fresh,
                (change->>'expires_at')::float8,
                SCHEMA.piece(bodies, change->'entries'->0),
                SCHEMA.piece(bodies, change->'entries'->1),
                SCHEMA.piece(bodies, change->'entries'->2)
            FROM nextval('SCHEMA.versions') fresh
            WHERE coalesce((change->>'version')::bigint, 0) = 0
                OR EXISTS (SELECT FROM SCHEMA.shared WHERE id = (change->>'id')::uuid FOR UPDATE)
            ON CONFLICT (id) DO UPDATE SET
                number = CASE WHEN had.expires_at <= extract(epoch FROM now())::float8
                    THEN excluded.number ELSE had.number END,
                version = excluded.version,
                expires_at = excluded.expires_at,
                value = excluded.value
            WHERE had.version = coalesce((change->>'version')::bigint, had.version);
            result := CASE WHEN FOUND THEN result ELSE '"changed"' END;
            has_put := true;
        WHEN 'clear' THEN
            DELETE FROM SCHEMA.shared WHERE space_id = (change->>'space_id')::uuid;
        END CASE;
        results := array_append(results, result);
    END LOOP;

    IF has_put THEN
        DELETE FROM SCHEMA.shared WHERE id = ANY (ARRAY(
            SELECT id FROM SCHEMA.shared WHERE expires_at <= extract(epoch FROM now())::float8
            ORDER BY expires_at LIMIT 200 FOR UPDATE SKIP LOCKED
        ));
    END IF;
    result := to_jsonb(results);
    INSERT INTO SCHEMA.owners VALUES (
        me, my_process, make_interval(secs => lease_seconds),
        clock_timestamp() + make_interval(secs => lease_seconds), serial, result
    )
    ON CONFLICT (id) DO UPDATE
    SET expires_at = excluded.expires_at, last_group = serial, last_results = result;
    PERFORM SCHEMA.set_commit(must_sync);
    RETURN result;
END
$$;
