BEGIN TRANSACTION;
CREATE TABLE `_dbmig_deliveries` (
    `target_key` VARCHAR(32) NOT NULL,
    `name_key` VARCHAR(32) NOT NULL,
    `file_date` VARCHAR(32) NOT NULL,
    `batch` VARCHAR(32) NOT NULL,
    `adds` INTEGER NOT NULL,
    `document` TEXT NOT NULL,
    PRIMARY KEY (`target_key`, `name_key`)
);
INSERT INTO "_dbmig_deliveries" VALUES('8974585b3b387ded2abaa8e68987410f','8e40da8d050ecbfb2c430542e54153ed','2025-01-01','3e6c9ec5c57b4dd3cb942f79979b167d',1,'{"name":"cards-20250101.tsv","digest":"c0877890a279aeaaa11c1858b3acd8a6","date":"2025-01-01","adds":true,"scope":[["batch_date","2025-01-01"]],"rows":2}');
INSERT INTO "_dbmig_deliveries" VALUES('8974585b3b387ded2abaa8e68987410f','b932a3f67dec436c101725f357ed7505','2025-01-02','84861160e0e7c9ee94195ca10ce2e4d8',1,'{"name":"cards-20250102.tsv","digest":"1e8ca5d76f1063ceda9647346683f40f","date":"2025-01-02","adds":true,"scope":[["batch_date","2025-01-02"]],"rows":2}');
CREATE TABLE `_dbmig_format` (
    `version` INTEGER NOT NULL,
    PRIMARY KEY (`version`)
);
INSERT INTO "_dbmig_format" VALUES(1);
CREATE TABLE `_dbmig_plans` (
    `target_key` VARCHAR(32) NOT NULL,
    `generation` INTEGER NOT NULL,
    `id` VARCHAR(32) NOT NULL,
    `target` TEXT NOT NULL,
    `state` VARCHAR(32) NOT NULL,
    `migration` TEXT NOT NULL,
    `filter_digest` VARCHAR(32) NOT NULL,
    `planned_at` REAL NOT NULL,
    `changed_at` REAL NOT NULL,
    `tally` TEXT NOT NULL,
    `method` VARCHAR(32) NOT NULL,
    `token` VARCHAR(32) NOT NULL,
    `ours` INTEGER NOT NULL,
    `document` TEXT NOT NULL,
    `load_mode` VARCHAR(32) NOT NULL,
    `lane` VARCHAR(32) NOT NULL,
    `run` VARCHAR(32) NOT NULL,
    `span` TEXT NOT NULL,
    `landing` INTEGER NOT NULL,
    `mark` TEXT NOT NULL,
    `changes` TEXT NOT NULL,
    `tombstones` INTEGER NOT NULL,
    `recent` INTEGER NOT NULL,
    `heir` VARCHAR(32) NOT NULL,
    PRIMARY KEY (`target_key`, `generation`)
);
INSERT INTO "_dbmig_plans" VALUES('8974585b3b387ded2abaa8e68987410f',1,'b61822f5bd635794','cards','finished','feed cards','',1799416150.2853246,1799416150.3205714,'{"rows":2,"checksum":"6922007346","columns":["id","note","batch_date"]}','created','',1,'{"id":"b61822f5bd635794","generation":1,"migration":"feed cards","extract":{"label":"cards-20250101.tsv","origin":"cards-20250101.tsv","columns":[{"name":"id","type":{"kind":"integer","size":64,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":[],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"","native":"","base":"","needs":[],"known":true,"collation":""},"nullable":true,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""},{"name":"note","type":{"kind":"text","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["nul"],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"","native":"","base":"","needs":[],"known":true,"collation":""},"nullable":true,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""},{"name":"batch_date","type":{"kind":"date","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":[],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"","native":"","base":"","needs":[],"known":true,"collation":""},"nullable":false,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""}],"key":[],"definition":{"dialect":"","name":null,"indexes":[],"checks":[],"foreign_keys":[],"comment":"","copied":[],"left_out":[]},"counters":{},"filter":"","detail":"","cursor":"","cursor_sql":"","recipe":"","unbound":[],"delivery":{"name":"cards-20250101.tsv","digest":"c0877890a279aeaaa11c1858b3acd8a6","date":"2025-01-01","adds":true,"scope":[["batch_date","2025-01-01"]],"rows":0},"branches":[],"sparse":false,"members":[],"origin_column":"","inner":null,"fields":[],"notes":[],"rows":2,"size":28},"layout":{"table":{"schema":"","table":"cards"},"columns":[{"name":"id","type":{"kind":"numeric any","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["infinity","nul"],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"sqlite","native":"INTEGER","base":"","needs":[],"known":true,"collation":""},"nullable":true,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""},{"name":"note","type":{"kind":"text","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["nul"],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"sqlite","native":"TEXT","base":"","needs":[],"known":true,"collation":""},"nullable":true,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""},{"name":"batch_date","type":{"kind":"numeric any","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["infinity","nul"],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"sqlite","native":"DATE","base":"","needs":[],"known":true,"collation":""},"nullable":false,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""}],"key":[],"definition":{"dialect":"","name":null,"indexes":[],"checks":[],"foreign_keys":[],"comment":"","copied":[],"left_out":[]},"exists":false,"swap":true,"wire":"","notes":[],"drift":{"alterations":[],"missing":[],"refusal":""},"origins":null,"leaves":[],"sharding":null,"is_leaf":false,"roll":null},"slicing":{"strategy":"single","reason":"a file is read as one stream","slices":[{"label":"all rows","bounds":"","rows":2,"part":[null,null],"buckets":null}],"columns":[],"one_snapshot":false,"warnings":[]},"asked":"(None, None, None, False)","tolerance":{"bad_rows":5,"lossy":[]},"verify":false,"overwrite":false,"increment":{"mode":"append","lane":"8e40da8d050ecbfb","whole":true,"renews":false,"base":0,"run":"","cursor":null,"window":{"lower":null,"upper":null,"strays":false},"windows":{},"standings":{},"mark":null,"trusted":null,"doubted":null,"reset":null,"lacking":{},"purged":false,"buckets":0,"stride":0,"corrects":null,"notes":[]}}','append','8e40da8d050ecbfb','','{"lower":null,"upper":null,"strays":false}',1,'null','null',0,1,'');
INSERT INTO "_dbmig_plans" VALUES('8974585b3b387ded2abaa8e68987410f',2,'64c9380858f8ec5a','cards','finished','feed cards','',1799416150.5440157,1799416150.5828955,'{"rows":4,"checksum":"0","columns":[]}','merged','',1,'{"id":"64c9380858f8ec5a","generation":2,"migration":"feed cards","extract":{"label":"cards-20250102.tsv","origin":"cards-20250102.tsv","columns":[{"name":"id","type":{"kind":"integer","size":64,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":[],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"","native":"","base":"","needs":[],"known":true,"collation":""},"nullable":true,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""},{"name":"note","type":{"kind":"text","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["nul"],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"","native":"","base":"","needs":[],"known":true,"collation":""},"nullable":true,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""},{"name":"batch_date","type":{"kind":"date","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":[],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"","native":"","base":"","needs":[],"known":true,"collation":""},"nullable":false,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""}],"key":[],"definition":{"dialect":"","name":null,"indexes":[],"checks":[],"foreign_keys":[],"comment":"","copied":[],"left_out":[]},"counters":{},"filter":"","detail":"","cursor":"","cursor_sql":"","recipe":"","unbound":[],"delivery":{"name":"cards-20250102.tsv","digest":"1e8ca5d76f1063ceda9647346683f40f","date":"2025-01-02","adds":true,"scope":[["batch_date","2025-01-02"]],"rows":0},"branches":[],"sparse":false,"members":[],"origin_column":"","inner":null,"fields":[],"notes":[],"rows":2,"size":28},"layout":{"table":{"schema":"","table":"cards"},"columns":[{"name":"id","type":{"kind":"numeric any","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["infinity","nul"],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"sqlite","native":"INTEGER","base":"","needs":[],"known":true,"collation":""},"nullable":true,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""},{"name":"note","type":{"kind":"text","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["nul"],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"sqlite","native":"TEXT","base":"","needs":[],"known":true,"collation":""},"nullable":true,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""},{"name":"batch_date","type":{"kind":"numeric any","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["infinity","nul"],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"sqlite","native":"DATE","base":"","needs":[],"known":true,"collation":""},"nullable":false,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""}],"key":[],"definition":{"dialect":"","name":null,"indexes":[],"checks":[],"foreign_keys":[],"comment":"","copied":[],"left_out":[]},"exists":true,"swap":false,"wire":"","notes":[],"drift":{"alterations":[],"missing":[],"refusal":""},"origins":null,"leaves":[],"sharding":null,"is_leaf":false,"roll":null},"slicing":{"strategy":"single","reason":"a file is read as one stream","slices":[{"label":"all rows","bounds":"","rows":2,"part":[null,null],"buckets":null}],"columns":[],"one_snapshot":false,"warnings":[]},"asked":"(None, None, None, False)","tolerance":{"bad_rows":5,"lossy":[]},"verify":false,"overwrite":false,"increment":{"mode":"append","lane":"b932a3f67dec436c","whole":false,"renews":false,"base":1,"run":"","cursor":null,"window":{"lower":null,"upper":null,"strays":false},"windows":{},"standings":{},"mark":null,"trusted":null,"doubted":null,"reset":null,"lacking":{},"purged":false,"buckets":0,"stride":0,"corrects":null,"notes":[]}}','append','b932a3f67dec436c','','{"lower":null,"upper":null,"strays":false}',2,'null','{"inserted":2,"updated":0,"deleted":0,"kept":0}',0,1,'');
CREATE TABLE `_dbmig_receipts` (
    `plan_id` VARCHAR(32) NOT NULL,
    `slice` INTEGER NOT NULL,
    `row_count` INTEGER NOT NULL,
    `byte_count` INTEGER NOT NULL,
    `started_at` REAL NOT NULL,
    `duration` REAL NOT NULL,
    `rejected` INTEGER NOT NULL,
    `changed` TEXT NOT NULL,
    `buckets` TEXT NOT NULL,
    PRIMARY KEY (`plan_id`, `slice`)
);
INSERT INTO "_dbmig_receipts" VALUES('b61822f5bd635794',0,2,20,1799416150.290822,0.0050261020660400391,0,'{}','null');
INSERT INTO "_dbmig_receipts" VALUES('64c9380858f8ec5a',0,2,20,1799416150.5526474,0.0070502758026123047,0,'{}','null');
CREATE TABLE `_dbmig_rejects` (
    `plan_id` VARCHAR(32) NOT NULL,
    `slice` INTEGER NOT NULL,
    `ordinal` INTEGER NOT NULL,
    `target` TEXT NOT NULL,
    `row_key` TEXT NOT NULL,
    `column_name` TEXT NOT NULL,
    `reason` TEXT NOT NULL,
    `content` TEXT NOT NULL,
    PRIMARY KEY (`plan_id`, `slice`, `ordinal`)
);
CREATE TABLE "cards" (
    `id` INTEGER,
    `note` TEXT,
    `batch_date` DATE NOT NULL
);
INSERT INTO "cards" VALUES(1,'note 1','2025-01-01');
INSERT INTO "cards" VALUES(10,'note 10','2025-01-01');
INSERT INTO "cards" VALUES(2,'note 2','2025-01-02');
INSERT INTO "cards" VALUES(20,'note 20','2025-01-02');
COMMIT;
