-- Triggers that only watch. A journal does not say who wrote a record, and its primary key would
-- hide a second record at one position.
CREATE SCHEMA witness;
CREATE TABLE witness.grants (run text, epoch bigint, who text, taken_from bigint);
CREATE TABLE witness.writes (run text, epoch bigint, who text, position integer, digest text);
CREATE TABLE witness.refusals (who text);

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
    INSERT INTO witness.refusals SELECT current_setting('application_name')
    FROM jsonb_array_elements(NEW.last_results) result WHERE result = '"lost"';
    RETURN NULL;
END $$;
CREATE TRIGGER witness AFTER INSERT OR UPDATE ON troth.owners
FOR EACH ROW WHEN (NEW.last_results @> '["lost"]') EXECUTE FUNCTION witness.note_refusals();
