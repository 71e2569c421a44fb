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
INSERT INTO "_dbmig_plans" VALUES('6f950d6a7312b4b1012670bd6ae90026',1,'7d2c92e37fe9c90e','t','finished','upgrade_source.t','dee36ace772e1ed7',1799416144.7263212,1799416144.7709765,'{"rows":5,"checksum":"10820027205","columns":["_id"]}','created','',1,'{"id":"7d2c92e37fe9c90e","generation":1,"migration":"upgrade_source.t","extract":{"label":"t","origin":"upgrade_source.t","columns":[{"name":"_id","type":{"kind":"integer","size":64,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":[],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"","native":"integer","base":"","needs":[],"known":true,"collation":""},"nullable":false,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""},{"name":"v","type":{"kind":"integer","size":64,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":[],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"","native":"integer","base":"","needs":[],"known":true,"collation":""},"nullable":true,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""},{"name":"document","type":{"kind":"json","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":[],"ordered":false,"hashable":true,"enforced":true,"mixed":false,"dialect":"","native":"json","base":"","needs":[],"known":true,"collation":""},"nullable":false,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""}],"key":["_id"],"definition":{"dialect":"","name":{"schema":"upgrade_source","table":"t"},"indexes":[],"checks":[],"foreign_keys":[],"comment":"","copied":[["_id","_id"],["v","v"]],"left_out":[]},"counters":{},"filter":"dee36ace772e1ed7","detail":"{\"cursor_index\":\"\",\"deleted\":\"\",\"id_index\":true,\"name\":{\"schema\":\"upgrade_source\",\"table\":\"t\"},\"origin\":null,\"shaping\":{\"cursor\":[\"v\"],\"dropped\":[],\"everything\":false,\"key\":[[\"_id\"]],\"layout\":\"json\",\"map\":[],\"picks\":[],\"shard\":[]},\"slots\":[{\"branch\":\"\",\"form\":\"integer\",\"guessed\":false,\"made\":\"\",\"name\":\"_id\",\"path\":[\"_id\"],\"variant\":\"\"},{\"branch\":\"\",\"form\":\"integer\",\"guessed\":false,\"made\":\"\",\"name\":\"v\",\"path\":[\"v\"],\"variant\":\"\"},{\"branch\":\"\",\"form\":\"json\",\"guessed\":false,\"made\":\"document\",\"name\":\"document\",\"path\":[],\"variant\":\"\"}],\"tombstones\":false,\"view\":false,\"where\":\"\",\"window\":\"\"}","cursor":"v","cursor_sql":"v","recipe":"389d093dd02d0518","unbound":[],"delivery":null,"branches":[],"sparse":false,"members":[],"origin_column":"","inner":null,"fields":[{"path":"_id","types":["int"],"fill":1.0,"columns":["_id"]},{"path":"v","types":["int"],"fill":1.0,"columns":["v"]},{"path":"a.b","types":["string"],"fill":1.0,"columns":[]}],"notes":[],"rows":5,"size":210},"layout":{"table":{"schema":"","table":"t"},"columns":[{"name":"_id","type":{"kind":"numeric any","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["infinity","nul"],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"sqlite","native":"INTEGER","base":"","needs":[],"known":true,"collation":""},"nullable":false,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""},{"name":"v","type":{"kind":"numeric any","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["infinity","nul"],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"sqlite","native":"INTEGER","base":"","needs":[],"known":true,"collation":""},"nullable":true,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""},{"name":"document","type":{"kind":"text","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["nul"],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"sqlite","native":"TEXT","base":"","needs":[],"known":true,"collation":""},"nullable":false,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""}],"key":["_id"],"definition":{"dialect":"","name":null,"indexes":[],"checks":[],"foreign_keys":[],"comment":"","copied":[],"left_out":[]},"exists":false,"swap":true,"wire":"","notes":[],"drift":{"alterations":[],"missing":[],"refusal":""},"origins":null,"leaves":[],"sharding":null,"is_leaf":false,"roll":null},"slicing":{"strategy":"single","reason":"a small collection","slices":[{"label":"all rows","bounds":"","rows":5,"part":[null,null],"buckets":null}],"columns":[],"one_snapshot":false,"warnings":[]},"asked":"(None, None, None, False)","tolerance":{"bad_rows":0,"lossy":[]},"verify":false,"overwrite":false,"increment":{"mode":"sync","lane":"mark","whole":true,"renews":false,"base":0,"run":"","cursor":{"name":"v","type":{"kind":"integer","size":64,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":[],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"","native":"integer","base":"","needs":[],"known":true,"collation":""},"timezone":"UTC"},"window":{"lower":null,"upper":null,"strays":true},"windows":{},"standings":{},"mark":{"cursor":"v","fit":"d7c707eb954e5e2b","value":"5","clock":1799416144.707,"trail":[],"open":{},"columns":["_id","v","document"],"added":{},"edit":"","witness":"","members":{}},"trusted":null,"doubted":null,"reset":null,"lacking":{},"purged":false,"buckets":0,"stride":0,"corrects":null,"notes":["late commits: lookback is off, though MongoDB does not show the writes that are yet to commit"]}}','sync','mark','','{"lower":null,"upper":null,"strays":true}',1,'{"cursor":"v","fit":"d7c707eb954e5e2b","value":"5","clock":1799416144.707,"trail":[],"open":{},"columns":["_id","v","document"],"added":{},"edit":"","witness":"[[[\"int\",\"5\"],[\"int\",\"5\"]],[],false,0,0]","members":{}}','null',0,1,'');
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
INSERT INTO "_dbmig_receipts" VALUES('7d2c92e37fe9c90e',0,5,210,1799416144.7413585,0.0062260627746582031,0,'{}','null');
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
CREATE TABLE "t" (
    `_id` INTEGER NOT NULL,
    `v` INTEGER,
    `document` TEXT NOT NULL,
    PRIMARY KEY (`_id`)
);
INSERT INTO "t" VALUES(1,1,'{"_id":1,"v":1,"a":{"b":"row 1"}}');
INSERT INTO "t" VALUES(2,2,'{"_id":2,"v":2,"a":{"b":"row 2"}}');
INSERT INTO "t" VALUES(3,3,'{"_id":3,"v":3,"a":{"b":"row 3"}}');
INSERT INTO "t" VALUES(4,4,'{"_id":4,"v":4,"a":{"b":"row 4"}}');
INSERT INTO "t" VALUES(5,5,'{"_id":5,"v":5,"a":{"b":"row 5"}}');
COMMIT;
