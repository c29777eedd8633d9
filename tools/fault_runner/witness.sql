-- Triggers that only watch. A journal does not say who wrote a record, and its primary key would
-- hide a second record at one position.
CREATE SCHEMA witness;
CREATE TABLE witness.grants (run text, epoch bigint, who text, taken_from bigint);
CREATE TABLE witness.writes (
    run text, epoch bigint, who text, position integer, digest text,
    lsn pg_lsn DEFAULT pg_current_wal_insert_lsn()
);
CREATE INDEX ON witness.writes (lsn);
CREATE TABLE witness.refusals (who text, reason text);

CREATE FUNCTION witness.note_grant() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO witness.grants VALUES (
        NEW.id, NEW.epoch, current_setting('application_name'),
        CASE WHEN OLD.owner IS NOT NULL THEN OLD.epoch END
    );
    RETURN NULL;
END $$;
CREATE TRIGGER witness AFTER INSERT OR UPDATE OF epoch ON troth.runs
FOR EACH ROW EXECUTE FUNCTION witness.note_grant();

CREATE FUNCTION witness.note_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO witness.writes
    SELECT id, epoch, current_setting('application_name'), NEW.position, md5(NEW.body)
    FROM troth.runs WHERE number = NEW.run;
    RETURN NEW;
END $$;
CREATE TRIGGER witness BEFORE INSERT ON troth.records
FOR EACH ROW EXECUTE FUNCTION witness.note_write();

CREATE FUNCTION witness.note_refusals() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO witness.refusals SELECT current_setting('application_name'), reason
    FROM jsonb_array_elements_text(NEW.last_results) reason WHERE reason IN ('lost', 'behind');
    RETURN NULL;
END $$;
CREATE TRIGGER witness AFTER INSERT OR UPDATE ON troth.owners
FOR EACH ROW WHEN (NEW.last_results ?| '{lost,behind}') EXECUTE FUNCTION witness.note_refusals();
