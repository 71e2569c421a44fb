BEGIN TRANSACTION;
CREATE TABLE `_dbmig_batches` (
    `job` VARCHAR(32) NOT NULL,
    `id` VARCHAR(32) NOT NULL,
    `holder` VARCHAR(32) NOT NULL,
    `deaths` INTEGER NOT NULL,
    `row_keys` TEXT NOT NULL,
    PRIMARY KEY (`job`, `id`)
);
INSERT INTO "_dbmig_batches" VALUES('f5c7a80fc59f4726','4152cca742f83d6f','8fec7df159894af2',0,'[[9,"it''s é 9","2025-01-09"],[10,"it''s é 10","2025-01-10"],[11,"it''s é 11","2025-01-11"],[12,"it''s é 12","2025-01-12"]]');
CREATE TABLE `_dbmig_counters` (
    `job` VARCHAR(32) NOT NULL,
    `slice` INTEGER NOT NULL,
    `bounds` TEXT NOT NULL,
    `reached` TEXT NOT NULL,
    `handed` INTEGER NOT NULL,
    PRIMARY KEY (`job`, `slice`)
);
INSERT INTO "_dbmig_counters" VALUES('f5c7a80fc59f4726',0,'[["n","code","day"],"[[],[[\"int\",\"9\"],[\"str\",\"it''s é 9\"],[\"str\",\"2025-01-09\"]],false,0,0]"]','[8,"it''s é 8","2025-01-08"]',2);
INSERT INTO "_dbmig_counters" VALUES('f5c7a80fc59f4726',1,'[["n","code","day"],"[[[\"int\",\"9\"],[\"str\",\"it''s é 9\"],[\"str\",\"2025-01-09\"]],[],false,0,0]"]','[12,"it''s é 12","2025-01-12"]',1);
INSERT INTO "_dbmig_counters" VALUES('f5c7a80fc59f4726',2,'[["n","code","day"],"[[],[],true,0,0]"]','null',0);
CREATE TABLE `_dbmig_delivered` (
    `job` VARCHAR(32) NOT NULL,
    `key_digest` VARCHAR(32) NOT NULL,
    `batch` VARCHAR(32) NOT NULL,
    PRIMARY KEY (`job`, `key_digest`)
);
CREATE TABLE `_dbmig_handed` (
    `job` VARCHAR(32) NOT NULL,
    `slice` INTEGER NOT NULL,
    `ordinal` INTEGER NOT NULL,
    `reached` TEXT NOT NULL,
    `row_keys` TEXT NOT NULL,
    PRIMARY KEY (`job`, `slice`, `ordinal`)
);
INSERT INTO "_dbmig_handed" VALUES('f5c7a80fc59f4726',0,0,'[4,"it''s é 4","2025-01-04"]','[[1,"it''s é 1","2025-01-01"],[2,"it''s é 2","2025-01-02"],[3,"it''s é 3","2025-01-03"],[4,"it''s é 4","2025-01-04"]]');
INSERT INTO "_dbmig_handed" VALUES('f5c7a80fc59f4726',0,1,'[8,"it''s é 8","2025-01-08"]','[[5,"it''s é 5","2025-01-05"],[6,"it''s é 6","2025-01-06"],[7,"it''s é 7","2025-01-07"],[8,"it''s é 8","2025-01-08"]]');
INSERT INTO "_dbmig_handed" VALUES('f5c7a80fc59f4726',1,0,'[12,"it''s é 12","2025-01-12"]','[[9,"it''s é 9","2025-01-09"],[10,"it''s é 10","2025-01-10"],[11,"it''s é 11","2025-01-11"],[12,"it''s é 12","2025-01-12"]]');
CREATE TABLE `_dbmig_jobs` (
    `job` VARCHAR(32) NOT NULL,
    `job_name` TEXT NOT NULL,
    `document` TEXT NOT NULL,
    PRIMARY KEY (`job`)
);
INSERT INTO "_dbmig_jobs" VALUES('f5c7a80fc59f4726','source.db.t','{"claim": "slices", "key": "n, code, day", "status": "None (0, 1, 2)", "task": "record_effects"}');
CREATE TABLE `_dbmig_jobs_format` (
    `version` INTEGER NOT NULL,
    PRIMARY KEY (`version`)
);
INSERT INTO "_dbmig_jobs_format" VALUES(1);
CREATE TABLE `_dbmig_set_aside` (
    `job` VARCHAR(32) NOT NULL,
    `key_digest` VARCHAR(32) NOT NULL,
    `job_name` TEXT NOT NULL,
    `row_key` TEXT NOT NULL,
    `run` VARCHAR(32) NOT NULL,
    `cause` TEXT NOT NULL,
    PRIMARY KEY (`job`, `key_digest`)
);
INSERT INTO "_dbmig_set_aside" VALUES('f5c7a80fc59f4726','fe454585f6f6a251021be6f85e73c51c','source.db.t','[2,"it''s é 2","2025-01-02"]','6464c3b16f8c7b2a4e7b64efe34348de','IntegrityError: CHECK constraint failed: n <> 2');
CREATE TABLE `_dbmig_workers` (
    `job` VARCHAR(32) NOT NULL,
    `token` VARCHAR(32) NOT NULL,
    `run` VARCHAR(32) NOT NULL,
    `worker` INTEGER NOT NULL,
    `beat` REAL NOT NULL,
    `row_count` INTEGER NOT NULL,
    PRIMARY KEY (`job`, `token`)
);
INSERT INTO "_dbmig_workers" VALUES('f5c7a80fc59f4726','8fec7df159894af2','6464c3b16f8c7b2a4e7b64efe34348de',0,1799416187.2763412,7);
CREATE TABLE effects (n integer CHECK (n <> 2));
INSERT INTO "effects" VALUES(1);
INSERT INTO "effects" VALUES(3);
INSERT INTO "effects" VALUES(4);
INSERT INTO "effects" VALUES(5);
INSERT INTO "effects" VALUES(6);
INSERT INTO "effects" VALUES(7);
INSERT INTO "effects" VALUES(8);
COMMIT;
