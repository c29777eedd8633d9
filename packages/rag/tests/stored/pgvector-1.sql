CREATE TABLE troth_sample_chunks (
    document bigint NOT NULL,
    "position" integer NOT NULL,
    text text NOT NULL,
    context text NOT NULL,
    place text NOT NULL
);
CREATE TABLE troth_sample_documents (
    number bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL,
    origin text NOT NULL,
    source text NOT NULL,
    title text NOT NULL,
    metadata text NOT NULL,
    chunks integer NOT NULL,
    length bigint NOT NULL,
    fields jsonb NOT NULL
);
CREATE TABLE troth_sample_head (
    format integer NOT NULL,
    settings text,
    dimensions integer DEFAULT 0 NOT NULL,
    chunks bigint DEFAULT 0 NOT NULL,
    length bigint DEFAULT 0 NOT NULL,
    last_number bigint DEFAULT 0 NOT NULL,
    analyzed_chunks bigint DEFAULT 0 NOT NULL
);
CREATE TABLE troth_sample_keywords (
    document bigint NOT NULL,
    "position" integer NOT NULL,
    length integer NOT NULL,
    terms bigint[] NOT NULL,
    counts bytea NOT NULL
)
WITH (toast_tuple_target='8160');
CREATE TABLE troth_sample_notes (
    document text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    text text NOT NULL
);
CREATE TABLE troth_sample_vectors (
    document bigint NOT NULL,
    "position" integer NOT NULL,
    vector vector(2) NOT NULL
)
WITH (toast_tuple_target='8160');
INSERT INTO troth_sample_chunks VALUES (1, 0, 'Runners ran.', 'Notes', '{"unit":"page","first":1,"last":1,"headings":[]}');
INSERT INTO troth_sample_chunks VALUES (1, 1, 'Hà Nội, 北京, кошки.', 'Notes > Cities', '{"unit":"page","first":2,"last":2,"headings":["Cities"]}');
INSERT INTO troth_sample_chunks VALUES (2, 0, 'Written in C++.', '', '{"unit":"line","first":1,"last":1,"headings":[]}');
INSERT INTO troth_sample_documents VALUES (1, 'a', 'a0439c9ebf27a668667048ed6d26f309.0f5e9377841d', '', 'a.pdf', 'Notes', '{"year":2024}', 2, 10, '{"year": [2024], "source": ["a.pdf"], "document_id": ["a"]}');
INSERT INTO troth_sample_documents VALUES (2, 'b', '2852fedc1e54e24a9f4c07dd768192cd.0f5e9377841d', '', 'b', '', '{"tags":["x",true,1.5]}', 1, 3, '{"tags": ["x", true, 1.5], "source": ["b"], "document_id": ["b"]}');
INSERT INTO troth_sample_head VALUES (1, '{"format":1,"analyzer":1,"embedder":"letters","dimensions":2,"fingerprint":null,"local":null}', 2, 3, 13, 2, 0);
INSERT INTO troth_sample_keywords VALUES (1, 0, 3, '{719475389308,610994358713,677195689357}', '\x010101');
INSERT INTO troth_sample_keywords VALUES (1, 1, 7, '{719475389308,513852158521,348097541783,153234881621,901582687155,1096745636251,354382279385,790900019409,910959926742,601158790185,501254163054,917218411470,127883272073}', '\x01010101010101010101010101');
INSERT INTO troth_sample_keywords VALUES (2, 0, 3, '{879471102836,185798950302,155173666502}', '\x010101');
INSERT INTO troth_sample_vectors VALUES (1, 0, '[1,0]');
INSERT INTO troth_sample_vectors VALUES (1, 1, '[0,0]');
INSERT INTO troth_sample_vectors VALUES (2, 0, '[0.70710677,0.70710677]');
ALTER TABLE ONLY troth_sample_chunks
    ADD CONSTRAINT troth_sample_chunks_pkey PRIMARY KEY (document, "position");
ALTER TABLE ONLY troth_sample_documents
    ADD CONSTRAINT troth_sample_documents_id_key UNIQUE (id);
ALTER TABLE ONLY troth_sample_documents
    ADD CONSTRAINT troth_sample_documents_pkey PRIMARY KEY (number);
ALTER TABLE ONLY troth_sample_keywords
    ADD CONSTRAINT troth_sample_keywords_pkey PRIMARY KEY (document, "position");
ALTER TABLE ONLY troth_sample_notes
    ADD CONSTRAINT troth_sample_notes_pkey PRIMARY KEY (document, key);
ALTER TABLE ONLY troth_sample_vectors
    ADD CONSTRAINT troth_sample_vectors_pkey PRIMARY KEY (document, "position");
CREATE INDEX troth_sample_documents_fields_idx ON troth_sample_documents USING gin (fields jsonb_path_ops);
CREATE INDEX troth_sample_keywords_terms_idx ON troth_sample_keywords USING gin (terms) WITH (gin_pending_list_limit='256');
