BEGIN TRANSACTION;
CREATE TABLE `_dbmig_feeds` (
    `version` INTEGER NOT NULL,
    PRIMARY KEY (`version`)
);
INSERT INTO "_dbmig_feeds" VALUES(1);
CREATE TABLE `_dbmig_places` (
    `target_server` VARCHAR(100) NOT NULL,
    `stage` VARCHAR(100) NOT NULL,
    `holder` VARCHAR(100) NOT NULL,
    `priority` INTEGER NOT NULL,
    `asked_at` REAL NOT NULL,
    `expires_at` REAL NOT NULL,
    `held` BOOLEAN NOT NULL,
    PRIMARY KEY (`target_server`, `stage`, `holder`)
);
CREATE TABLE `file_settings` (
    `name` VARCHAR(100) NOT NULL,
    `ftp_server` VARCHAR(100) NOT NULL,
    `load_config` VARCHAR(100) NOT NULL,
    `prefix` VARCHAR(100),
    `date_format` VARCHAR(100),
    `middle` VARCHAR(100),
    `suffix` VARCHAR(100),
    `day_offset` INTEGER,
    `priority` INTEGER,
    `remote_folder` VARCHAR(1000),
    `enabled` BOOLEAN,
    PRIMARY KEY (`name`)
);
INSERT INTO "file_settings" VALUES('cards','partner','cards','cards-',NULL,NULL,'.tsv',0,NULL,NULL,NULL);
CREATE TABLE `file_status` (
    `batch_date` DATE NOT NULL,
    `file_settings` VARCHAR(100) NOT NULL,
    `target_server` VARCHAR(100) NOT NULL,
    `file_name` VARCHAR(1000),
    `file_date` DATE,
    `state` VARCHAR(100),
    `message` VARCHAR(1000),
    `remote_path` VARCHAR(1000),
    `local_path` VARCHAR(1000),
    `bad_path` VARCHAR(1000),
    `log_path` VARCHAR(1000),
    `file_size` INTEGER,
    `modified` VARCHAR(100),
    `size_checks` INTEGER,
    `checked_at` REAL,
    `priority` INTEGER,
    `loaded_rows` INTEGER,
    `bad_rows` INTEGER,
    `updated_at` DATETIME,
    PRIMARY KEY (`batch_date`, `file_settings`, `target_server`)
);
INSERT INTO "file_status" VALUES('2025-01-01','cards','dw','cards-20250101.tsv','2025-01-01','loaded',NULL,'cards-20250101.tsv','work/cards/2025-01-01/f34e8f03acf2a055.117330cb.cards-20250101.tsv',NULL,'work/_log/cards/2025-01-01/cards-20250101.tsv.dw.log',28,'1736035200000000000',2,1799416150.9409173,100,2,0,'2027-01-08 13:49:11');
INSERT INTO "file_status" VALUES('2025-01-02','cards','dw','cards-20250102.tsv','2025-01-02','loaded',NULL,'cards-20250102.tsv','work/cards/2025-01-02/def0e3fb3e7ab789.117330cb.cards-20250102.tsv',NULL,'work/_log/cards/2025-01-02/cards-20250102.tsv.dw.log',28,'1736035200000000000',2,1799416151.2963126,100,2,0,'2027-01-08 13:49:11');
INSERT INTO "file_status" VALUES('2025-01-03','cards','dw','cards-20250103.tsv','2025-01-03','arriving',NULL,'cards-20250103.tsv',NULL,NULL,NULL,28,'1736035200000000000',1,1799416151.4512448,100,NULL,NULL,'2027-01-08 13:49:11');
INSERT INTO "file_status" VALUES('2025-01-04','cards','dw','cards-20250104.tsv','2025-01-04','not there yet',NULL,'cards-20250104.tsv',NULL,NULL,NULL,NULL,NULL,0,0.0,100,NULL,NULL,'2027-01-08 13:49:10');
CREATE TABLE `file_target` (
    `file_settings` VARCHAR(100) NOT NULL,
    `target_server` VARCHAR(100) NOT NULL,
    PRIMARY KEY (`file_settings`, `target_server`)
);
INSERT INTO "file_target" VALUES('cards','dw');
CREATE TABLE `ftp_server` (
    `name` VARCHAR(100) NOT NULL,
    `conn_id` VARCHAR(100) NOT NULL,
    `protocol` VARCHAR(100),
    PRIMARY KEY (`name`)
);
INSERT INTO "ftp_server" VALUES('partner','partner',NULL);
CREATE TABLE `load_config` (
    `name` VARCHAR(100) NOT NULL,
    `target_table` VARCHAR(100) NOT NULL,
    `load_mode` VARCHAR(100),
    `partition_column` VARCHAR(100),
    `bad_folder` VARCHAR(1000),
    `log_folder` VARCHAR(1000),
    `separator` VARCHAR(100),
    `quote` VARCHAR(100),
    `header` BOOLEAN,
    `encoding` VARCHAR(100),
    `null_text` VARCHAR(100),
    `date_format` VARCHAR(100),
    `decimal_mark` VARCHAR(100),
    `widths` VARCHAR(1000),
    `members` VARCHAR(100),
    `max_gigabytes` REAL,
    `max_ratio` REAL,
    `batch_column` VARCHAR(100),
    `file_column` VARCHAR(100),
    `on_drift` VARCHAR(100),
    `columns` TEXT,
    `types` TEXT,
    `naming` VARCHAR(100),
    `max_bad_rows` VARCHAR(100),
    `lossy` VARCHAR(100),
    `target_schema` VARCHAR(100),
    `overwrite` BOOLEAN,
    `work_schema` VARCHAR(100),
    `pre_sql` TEXT,
    `post_sql` TEXT,
    PRIMARY KEY (`name`)
);
INSERT INTO "load_config" VALUES('cards','cards',NULL,NULL,NULL,NULL,'tab',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'5',NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE `target_server` (
    `name` VARCHAR(100) NOT NULL,
    `conn_id` VARCHAR(100) NOT NULL,
    `target_schema` VARCHAR(100),
    `work_folder` VARCHAR(1000),
    `max_downloads` INTEGER,
    `max_unpacks` INTEGER,
    `max_loads` INTEGER,
    `poll_seconds` REAL,
    `size_checks` INTEGER,
    `cutoff_time` VARCHAR(100),
    `hdfs_folder` VARCHAR(1000),
    PRIMARY KEY (`name`)
);
INSERT INTO "target_server" VALUES('dw','dw',NULL,'work',NULL,NULL,NULL,0.05,2,NULL,NULL);
COMMIT;
