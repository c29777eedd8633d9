PRAGMA application_id = 1414682697;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE chunks (
        id INTEGER PRIMARY KEY,
        length INTEGER NOT NULL,
        terms BLOB NOT NULL,
        vector BLOB NOT NULL,
        place TEXT NOT NULL,
        context TEXT NOT NULL,
        text TEXT NOT NULL
    );
INSERT INTO "chunks" VALUES(4294967296,3,X'0100007C331384A7010000B9091A428E0100008D2D02AC9D',X'0000803F00000000','{"unit":"page","first":1,"last":1,"headings":[]}','Notes','Runners ran.');
INSERT INTO "chunks" VALUES(4294967297,7,X'0100007C331384A701000039B2F9A37701000097F63A0C5101000055BC82AD23010000B30B84EAD10100009B51225BFF010000D972D48252010000D1905025B8010000D65D7119D4010000292CDBF78B0100006E8A13B574010000CE437A8ED501000089DF6FC61D',X'0000000000000000','{"unit":"page","first":2,"last":2,"headings":["Cities"]}','Notes > Cities','Hà Nội, 北京, кошки.');
INSERT INTO "chunks" VALUES(8589934592,3,X'010000740B90C4CC0100009EFD7A422B010000C63E122124',X'F304353FF304353F','{"unit":"line","first":1,"last":1,"headings":[]}','','Written in C++.');
CREATE TABLE documents (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        digest TEXT NOT NULL,
        origin TEXT NOT NULL,
        source TEXT NOT NULL,
        title TEXT NOT NULL,
        metadata TEXT NOT NULL,
        chunks INTEGER NOT NULL
    );
INSERT INTO "documents" VALUES(1,'a','a0439c9ebf27a668667048ed6d26f309.0f5e9377841d','','a.pdf','Notes','{"year":2024}',2);
INSERT INTO "documents" VALUES(2,'b','2852fedc1e54e24a9f4c07dd768192cd.0f5e9377841d','','b','','{"tags":["x",true,1.5]}',1);
CREATE TABLE notes (
        document TEXT NOT NULL,
        key TEXT NOT NULL,
        text TEXT NOT NULL,
        PRIMARY KEY (document, key)
    );
CREATE TABLE settings (body TEXT NOT NULL, dimensions INTEGER NOT NULL);
INSERT INTO "settings" VALUES('{"format":1,"analyzer":1,"embedder":"letters","dimensions":2,"fingerprint":null,"local":null}',2);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('documents',2);
COMMIT;
