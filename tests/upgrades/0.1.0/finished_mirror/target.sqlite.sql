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
INSERT INTO "_dbmig_plans" VALUES('6f950d6a7312b4b1012670bd6ae90026',1,'0f7011eac9283265','t','finished','source.db.t','6e340b9cffb37a98',1799416131.7487114,1799416131.7854428,'{"rows":5,"checksum":"10820027205","columns":["id"]}','created','',1,'{"id":"0f7011eac9283265","generation":1,"migration":"source.db.t","extract":{"label":"t","origin":"source.db.t","columns":[{"name":"id","type":{"kind":"integer","size":64,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":[],"ordered":true,"hashable":true,"enforced":false,"mixed":false,"dialect":"sqlite","native":"INTEGER","base":"","needs":[],"known":true,"collation":""},"nullable":false,"generated":false,"formula":"","virtual":false,"default":"","counter":"by default","attributes":"","comment":""},{"name":"v","type":{"kind":"integer","size":64,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":[],"ordered":true,"hashable":true,"enforced":false,"mixed":false,"dialect":"sqlite","native":"INTEGER","base":"","needs":[],"known":true,"collation":""},"nullable":true,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""},{"name":"s","type":{"kind":"text","size":20,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["nul"],"ordered":true,"hashable":true,"enforced":false,"mixed":false,"dialect":"sqlite","native":"varchar(20)","base":"","needs":[],"known":true,"collation":""},"nullable":true,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""}],"key":["id"],"definition":{"dialect":"sqlite","name":{"schema":"","table":"t"},"indexes":[],"checks":[],"foreign_keys":[],"comment":"","copied":[["id","id"],["s","s"],["v","v"]],"left_out":[]},"counters":{"id":1},"filter":"6e340b9cffb37a98","detail":"{\"cursor\":\"\",\"cursor_input\":\"\",\"deleted\":\"\",\"endless\":false,\"expressions\":[\"`id`\",\"`v`\",\"`s`\"],\"flag\":\"\",\"indexes\":[[\"id\"]],\"inputs\":[{\"attributes\":\"\",\"comment\":\"\",\"counter\":\"by default\",\"default\":\"\",\"formula\":\"\",\"generated\":false,\"name\":\"id\",\"nullable\":false,\"type\":{\"base\":\"\",\"charset\":\"\",\"collation\":\"\",\"dialect\":\"sqlite\",\"digits\":null,\"enforced\":false,\"fixed\":false,\"hashable\":true,\"kind\":\"integer\",\"known\":true,\"labels\":[],\"least\":0.0,\"mixed\":false,\"most_bytes\":null,\"native\":\"INTEGER\",\"needs\":[],\"no_empty\":false,\"ordered\":true,\"parsed\":false,\"pattern\":\"\",\"refuses\":[],\"scale\":null,\"size\":64,\"specials\":[],\"unsigned\":false,\"version\":false,\"zoned\":false,\"zones\":\"\"},\"virtual\":false},{\"attributes\":\"\",\"comment\":\"\",\"counter\":\"\",\"default\":\"\",\"formula\":\"\",\"generated\":false,\"name\":\"v\",\"nullable\":true,\"type\":{\"base\":\"\",\"charset\":\"\",\"collation\":\"\",\"dialect\":\"sqlite\",\"digits\":null,\"enforced\":false,\"fixed\":false,\"hashable\":true,\"kind\":\"integer\",\"known\":true,\"labels\":[],\"least\":0.0,\"mixed\":false,\"most_bytes\":null,\"native\":\"INTEGER\",\"needs\":[],\"no_empty\":false,\"ordered\":true,\"parsed\":false,\"pattern\":\"\",\"refuses\":[],\"scale\":null,\"size\":64,\"specials\":[],\"unsigned\":false,\"version\":false,\"zoned\":false,\"zones\":\"\"},\"virtual\":false},{\"attributes\":\"\",\"comment\":\"\",\"counter\":\"\",\"default\":\"\",\"formula\":\"\",\"generated\":false,\"name\":\"s\",\"nullable\":true,\"type\":{\"base\":\"\",\"charset\":\"\",\"collation\":\"\",\"dialect\":\"sqlite\",\"digits\":null,\"enforced\":false,\"fixed\":false,\"hashable\":true,\"kind\":\"text\",\"known\":true,\"labels\":[],\"least\":0.0,\"mixed\":false,\"most_bytes\":null,\"native\":\"varchar(20)\",\"needs\":[],\"no_empty\":false,\"ordered\":true,\"parsed\":false,\"pattern\":\"\",\"refuses\":[],\"scale\":null,\"size\":20,\"specials\":[\"nul\"],\"unsigned\":false,\"version\":false,\"zoned\":false,\"zones\":\"\"},\"virtual\":false}],\"key\":[\"id\"],\"name\":{\"schema\":\"\",\"table\":\"t\"},\"relation\":\"`t`\",\"shape\":\"\",\"snapshots\":true,\"stored\":true,\"where\":\"\",\"window\":\"\"}","cursor":"","cursor_sql":"","recipe":"4f53cda18c2baa0c","unbound":[],"delivery":null,"branches":[],"sparse":false,"members":[],"origin_column":"","inner":null,"fields":[],"notes":[],"rows":5,"size":50},"layout":{"table":{"schema":"","table":"t"},"columns":[{"name":"id","type":{"kind":"numeric any","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["infinity","nul"],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"sqlite","native":"INTEGER","base":"","needs":[],"known":true,"collation":""},"nullable":false,"generated":false,"formula":"","virtual":false,"default":"","counter":"by default","attributes":"","comment":""},{"name":"v","type":{"kind":"numeric any","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["infinity","nul"],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"sqlite","native":"INTEGER","base":"","needs":[],"known":true,"collation":""},"nullable":true,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""},{"name":"s","type":{"kind":"text","size":null,"scale":null,"most_bytes":null,"charset":"","digits":null,"least":0.0,"unsigned":false,"zoned":false,"zones":"","fixed":false,"parsed":false,"labels":[],"pattern":"","refuses":[],"no_empty":false,"version":false,"specials":["nul"],"ordered":true,"hashable":true,"enforced":true,"mixed":false,"dialect":"sqlite","native":"varchar(20)","base":"","needs":[],"known":true,"collation":""},"nullable":true,"generated":false,"formula":"","virtual":false,"default":"","counter":"","attributes":"","comment":""}],"key":["id"],"definition":{"dialect":"sqlite","name":{"schema":"","table":"t"},"indexes":[],"checks":[],"foreign_keys":[],"comment":"","copied":[],"left_out":[]},"exists":false,"swap":true,"wire":"rows","notes":[],"drift":{"alterations":[],"missing":[],"refusal":""},"origins":null,"leaves":[],"sharding":null,"is_leaf":false,"roll":null},"slicing":{"strategy":"single","reason":"a small table","slices":[{"label":"all rows","bounds":"","rows":5,"part":[null,null],"buckets":null}],"columns":[],"one_snapshot":false,"warnings":[]},"asked":"(None, None, None, False)","tolerance":{"bad_rows":0,"lossy":[]},"verify":false,"overwrite":false,"increment":{"mode":"mirror","lane":"mark","whole":true,"renews":false,"base":0,"run":"","cursor":null,"window":{"lower":null,"upper":null,"strays":false},"windows":{},"standings":{},"mark":null,"trusted":null,"doubted":null,"reset":null,"lacking":{},"purged":false,"buckets":0,"stride":0,"corrects":null,"notes":[]}}','mirror','mark','','{"lower":null,"upper":null,"strays":false}',1,'null','null',0,1,'');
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
INSERT INTO "_dbmig_receipts" VALUES('0f7011eac9283265',0,5,265,1799416131.7531118,0.00081038475036621094,0,'{}','null');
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
    `id` INTEGER NOT NULL,
    `v` INTEGER,
    `s` varchar(20),
    PRIMARY KEY (`id`)
);
INSERT INTO "t" VALUES(1,1,'row 1');
INSERT INTO "t" VALUES(2,2,'row 2');
INSERT INTO "t" VALUES(3,3,'row 3');
INSERT INTO "t" VALUES(4,4,'row 4');
INSERT INTO "t" VALUES(5,5,'row 5');
COMMIT;
