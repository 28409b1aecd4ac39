export const DATABASE_FORMAT_VERSION = 1;

// Keys are blobs, because the driver cuts text at a NUL, and because blobs sort by their bytes.
export const SCHEMA = `
  CREATE TABLE disk.store (
    salt INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    reserved_log_id INTEGER NOT NULL,
    replay_segment_id INTEGER NOT NULL,
    replay_position INTEGER NOT NULL
  );
  CREATE TABLE disk.catalog (
    key BLOB PRIMARY KEY, value BLOB NOT NULL, version INTEGER NOT NULL, checksum INTEGER NOT NULL
  ) WITHOUT ROWID;
  CREATE TABLE disk.logs (
    id INTEGER PRIMARY KEY, start_offset INTEGER NOT NULL, end_offset INTEGER NOT NULL, checksum INTEGER NOT NULL
  );
  CREATE TABLE disk.dropped_logs (id INTEGER PRIMARY KEY);
  CREATE TABLE disk.log_state (
    log_id INTEGER NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL, checksum INTEGER NOT NULL,
    PRIMARY KEY (log_id, key)
  ) WITHOUT ROWID;
  CREATE TABLE disk.segments (id INTEGER PRIMARY KEY, synced_bytes INTEGER NOT NULL, live_bytes INTEGER NOT NULL);
  CREATE TABLE disk.extents (
    log_id INTEGER NOT NULL, first_offset INTEGER NOT NULL, end_offset INTEGER NOT NULL,
    segment_id INTEGER NOT NULL, bytes INTEGER NOT NULL, runs BLOB NOT NULL
  );
  CREATE UNIQUE INDEX disk.extents_by_offset ON extents (log_id, end_offset);
  CREATE INDEX disk.extents_by_segment ON extents (segment_id);
  CREATE TRIGGER disk.extent_added AFTER INSERT ON extents BEGIN
    UPDATE segments SET live_bytes = live_bytes + new.bytes WHERE id = new.segment_id;
  END;
  CREATE TRIGGER disk.extent_removed AFTER DELETE ON extents BEGIN
    UPDATE segments SET live_bytes = live_bytes - old.bytes WHERE id = old.segment_id;
  END;
`;
