/**
 * Part of schema 2: opening, claiming, releasing and reading many logs in one statement. Rows are locked in order of
 * log id, as commits lock them. The procedures for one log stay, since brokers are upgraded one at a time.
 */
export const BATCHES = `
-- result: for each log its epoch and bounds, or null if it does not exist. The row's lock waits out a commit in flight.
CREATE PROCEDURE geminga.open_logs(ids bigint[], INOUT result json) LANGUAGE plpgsql AS $$
DECLARE
  answers json[] := array_fill(NULL::json, ARRAY[cardinality(ids)]);
  answer json;
  place integer;
BEGIN
  PERFORM geminga.begin_write();
  FOR place IN SELECT n FROM generate_subscripts(ids, 1) AS n ORDER BY ids[n], n LOOP
    UPDATE geminga.logs SET epoch = epoch + 1 + geminga.leap(timeline), timeline = geminga.timeline()
    WHERE id = ids[place] RETURNING json_build_object('epoch', epoch, 'start', start_offset, 'end', end_offset)
    INTO answer;
    answers[place] := answer;
  END LOOP;
  result := to_json(answers);
  COMMIT;
END $$;

-- Like commit_catalog, but gives {"fenced": id} if one of the logs has been opened since it had the given epoch.
CREATE PROCEDURE geminga.commit_catalog_fenced(
  bytea[], bigint[], bytea[], bigint[], bytea[], bytea[], bytea[], bigint[], bigint[],
  ids bigint[], epochs bigint[], INOUT result json
) LANGUAGE plpgsql AS $$
BEGIN
  PERFORM geminga.begin_write();
  PERFORM FROM geminga.counters WHERE name = 'revision' FOR UPDATE;
  PERFORM FROM geminga.logs WHERE id = ANY (ids) ORDER BY id FOR UPDATE;
  SELECT json_build_object('fenced', id) INTO result FROM unnest(ids, epochs) AS opened (id, epoch)
  WHERE NOT geminga.is_held(id, epoch) LIMIT 1;
  IF NOT FOUND THEN result := geminga.change_catalog($1, $2, $3, $4, $5, $6, $7, $8, $9); END IF;
  COMMIT;
END $$;

-- result: for each log the claim's token, or null.
CREATE PROCEDURE geminga.claim_logs(ids bigint[], claimants bigint[], INOUT result json) LANGUAGE plpgsql AS $$
DECLARE
  tokens bigint[] := array_fill(NULL::bigint, ARRAY[cardinality(ids)]);
  taken bigint;
  holder bigint;
  place integer;
BEGIN
  PERFORM geminga.begin_write();
  FOR place IN SELECT n FROM generate_subscripts(ids, 1) AS n
    WHERE claimants[n] IN (SELECT id FROM geminga.live_members) ORDER BY ids[n], n
  LOOP
    -- Locked first and judged in a later snapshot, which sees a holder that has only just joined.
    INSERT INTO geminga.claims AS c VALUES (ids[place], claimants[place])
    ON CONFLICT (log_id) DO UPDATE SET token = c.token RETURNING member_id INTO holder;
    IF holder = claimants[place] OR NOT EXISTS (SELECT FROM geminga.live_members WHERE id = holder) THEN
      UPDATE geminga.claims SET member_id = claimants[place], token = DEFAULT WHERE log_id = ids[place]
      RETURNING token INTO taken;
      tokens[place] := taken;
    END IF;
  END LOOP;
  result := to_json(tokens);
  COMMIT;
END $$;

CREATE PROCEDURE geminga.release_logs(ids bigint[], tokens bigint[], heirs bigint[], INOUT result json)
LANGUAGE plpgsql AS $$
DECLARE
  place integer;
BEGIN
  PERFORM geminga.begin_write();
  FOR place IN SELECT n FROM generate_subscripts(ids, 1) AS n ORDER BY ids[n], n LOOP
    IF EXISTS (SELECT FROM geminga.live_members WHERE id = heirs[place]) THEN
      UPDATE geminga.claims SET member_id = heirs[place], token = DEFAULT
      WHERE log_id = ids[place] AND token = tokens[place];
    ELSE
      DELETE FROM geminga.claims WHERE log_id = ids[place] AND token = tokens[place];
    END IF;
  END LOOP;
  COMMIT;
END $$;

-- reads: rows of (log id, epoch, from, to, max bytes), where a "from" of -1 asks for the state.
-- It gives the rows of read_chunks or read_state under each read's index, from 0. It begins no read beyond max_total
-- bytes, and a last row holds the count of those that it made. The memory spares a full disk a temporary file.
CREATE FUNCTION geminga.read_logs(reads bigint[], max_total bigint)
RETURNS TABLE (place integer, head bytea, body bytea) LANGUAGE plpgsql STABLE SET work_mem = '16MB' AS $$
DECLARE
  total bigint := 0;
BEGIN
  place := 0;
  FOR r IN 1 .. array_length(reads, 1) LOOP
    EXIT WHEN total >= max_total;
    IF reads[r][3] < 0 THEN
      FOR head, body IN SELECT * FROM geminga.read_state(reads[r][1], reads[r][2]) LOOP
        total := total + coalesce(octet_length(head) + octet_length(body), 0);
        RETURN NEXT;
      END LOOP;
    ELSE
      FOR head, body IN SELECT int8send(first_offset), bytes
        FROM geminga.read_chunks(reads[r][1], reads[r][2], reads[r][3], reads[r][4], reads[r][5])
      LOOP
        total := total + coalesce(octet_length(body), 0);
        RETURN NEXT;
      END LOOP;
    END IF;
    place := r;
  END LOOP;
  head := NULL;
  body := NULL;
  RETURN NEXT;
END $$;
`;
