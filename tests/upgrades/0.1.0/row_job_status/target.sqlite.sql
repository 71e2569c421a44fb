BEGIN TRANSACTION;
CREATE TABLE `_dbmig_batches` (
    `job` VARCHAR(32) NOT NULL,
    `id` VARCHAR(32) NOT NULL,
    `holder` VARCHAR(32) NOT NULL,
    `deaths` INTEGER NOT NULL,
    `row_keys` TEXT NOT NULL,
    PRIMARY KEY (`job`, `id`)
);
CREATE TABLE `_dbmig_counters` (
    `job` VARCHAR(32) NOT NULL,
    `slice` INTEGER NOT NULL,
    `bounds` TEXT NOT NULL,
    `reached` TEXT NOT NULL,
    `handed` INTEGER NOT NULL,
    PRIMARY KEY (`job`, `slice`)
);
CREATE TABLE `_dbmig_delivered` (
    `job` VARCHAR(32) NOT NULL,
    `key_digest` VARCHAR(32) NOT NULL,
    `batch` VARCHAR(32) NOT NULL,
    PRIMARY KEY (`job`, `key_digest`)
);
INSERT INTO "_dbmig_delivered" VALUES('3a2de42971edbaa4','3f171b15f7e7fe990595cdd5ea2f51b8','ada7032f6332cc6a');
INSERT INTO "_dbmig_delivered" VALUES('3a2de42971edbaa4','9b4e0ae56dc4c24f8301dff6fcac4c9e','ada7032f6332cc6a');
INSERT INTO "_dbmig_delivered" VALUES('3a2de42971edbaa4','2d19cb3cf6921c0de4f10c28ee8a6bc1','ada7032f6332cc6a');
INSERT INTO "_dbmig_delivered" VALUES('3a2de42971edbaa4','470dac01ee563c1e6f8db8bea82e1766','ada7032f6332cc6a');
CREATE TABLE `_dbmig_handed` (
    `job` VARCHAR(32) NOT NULL,
    `slice` INTEGER NOT NULL,
    `ordinal` INTEGER NOT NULL,
    `reached` TEXT NOT NULL,
    `row_keys` TEXT NOT NULL,
    PRIMARY KEY (`job`, `slice`, `ordinal`)
);
CREATE TABLE `_dbmig_jobs` (
    `job` VARCHAR(32) NOT NULL,
    `job_name` TEXT NOT NULL,
    `document` TEXT NOT NULL,
    PRIMARY KEY (`job`)
);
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
CREATE TABLE `_dbmig_workers` (
    `job` VARCHAR(32) NOT NULL,
    `token` VARCHAR(32) NOT NULL,
    `run` VARCHAR(32) NOT NULL,
    `worker` INTEGER NOT NULL,
    `beat` REAL NOT NULL,
    `row_count` INTEGER NOT NULL,
    PRIMARY KEY (`job`, `token`)
);
CREATE TABLE effects (n integer CHECK (n <> 2));
INSERT INTO "effects" VALUES(1);
INSERT INTO "effects" VALUES(3);
INSERT INTO "effects" VALUES(4);
INSERT INTO "effects" VALUES(5);
INSERT INTO "effects" VALUES(6);
INSERT INTO "effects" VALUES(7);
INSERT INTO "effects" VALUES(8);
INSERT INTO "effects" VALUES(9);
INSERT INTO "effects" VALUES(10);
INSERT INTO "effects" VALUES(11);
INSERT INTO "effects" VALUES(12);
COMMIT;
