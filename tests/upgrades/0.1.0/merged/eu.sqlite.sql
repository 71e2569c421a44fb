BEGIN TRANSACTION;
CREATE TABLE t (id integer PRIMARY KEY, v integer, s varchar(20));
INSERT INTO "t" VALUES(1,1,'row 1');
INSERT INTO "t" VALUES(2,2,'row 2');
INSERT INTO "t" VALUES(3,3,'row 3');
COMMIT;
