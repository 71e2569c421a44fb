BEGIN TRANSACTION;
CREATE TABLE t (id integer PRIMARY KEY, v integer, s varchar(20));
INSERT INTO "t" VALUES(1,1,'row 1');
INSERT INTO "t" VALUES(2,2,'longer than ten');
INSERT INTO "t" VALUES(3,3,'row 3');
INSERT INTO "t" VALUES(4,4,'row 4');
INSERT INTO "t" VALUES(5,5,'row 5');
COMMIT;
