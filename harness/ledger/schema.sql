-- Ledger format 1. Columns marked JSON hold one JSON value. docs/formats.md describes the folder.

-- corpus, task, labels, positive, metric, scoring, baseline, warnings
CREATE TABLE study (key TEXT PRIMARY KEY, value TEXT NOT NULL /* JSON */);

CREATE TABLE folds (
    setting TEXT NOT NULL,
    fold INTEGER NOT NULL,
    digest TEXT NOT NULL,
    sizes TEXT NOT NULL,  -- JSON: implicit relations in train, dev and test
    test TEXT NOT NULL,   -- JSON: [id, doc, [gold labels]] for each test relation
    PRIMARY KEY (setting, fold)
);

-- The tuning of one row of the tables on one fold.
CREATE TABLE searches (
    id INTEGER PRIMARY KEY,
    model TEXT NOT NULL,
    setting TEXT NOT NULL,
    fold INTEGER NOT NULL,
    definition TEXT NOT NULL,  -- JSON: everything that decides what its trials are and score
    info TEXT NOT NULL,        -- JSON: row, fixed parameters, space, sampler, pruner, final folds
    position INTEGER NOT NULL,
    -- current; set-aside (unfinished, and left out of the last run); replaced (its definition changed)
    standing TEXT NOT NULL,
    trials INTEGER,  -- the budgets
    minutes REAL,
    seeds INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'open',  -- open, spent, exhausted or failed
    winner INTEGER
);

CREATE TABLE environments (id INTEGER PRIMARY KEY, details TEXT NOT NULL UNIQUE /* JSON */);

-- States: queued, running, complete, pruned, diverged, failed, interrupted.
CREATE TABLE trials (
    search INTEGER NOT NULL REFERENCES searches,
    number INTEGER NOT NULL,
    params TEXT NOT NULL,  -- JSON: the searched parameters
    pretraining INTEGER NOT NULL,
    seeds TEXT NOT NULL,   -- JSON
    state TEXT NOT NULL,
    starts INTEGER NOT NULL DEFAULT 0,
    value REAL,
    scores TEXT NOT NULL DEFAULT '[]',  -- JSON: the dev score after each epoch, for pruning
    seconds REAL NOT NULL DEFAULT 0,
    error TEXT,
    environment INTEGER REFERENCES environments,
    PRIMARY KEY (search, number)
);

-- Final runs. Those of a trial that is no longer the winner stay, but are not reported.
CREATE TABLE runs (
    search INTEGER NOT NULL REFERENCES searches,
    trial INTEGER NOT NULL,
    fold INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    state TEXT NOT NULL,
    starts INTEGER NOT NULL DEFAULT 0,
    value REAL,                        -- on dev
    curve TEXT NOT NULL DEFAULT '[]',  -- JSON: [stage, epoch, loss, dev]
    branch TEXT,
    notes TEXT NOT NULL DEFAULT '{}',  -- JSON
    predicted TEXT,                    -- JSON: an index into the labels for each test relation
    seconds REAL NOT NULL DEFAULT 0,
    error TEXT,
    environment INTEGER REFERENCES environments,
    PRIMARY KEY (search, trial, fold, seed)
);

CREATE VIEW current_trials AS
SELECT s.model, s.setting, s.fold, t.*, e.details
FROM trials t JOIN searches s ON s.id = t.search LEFT JOIN environments e ON e.id = t.environment
WHERE s.standing = 'current' AND t.state != 'queued'
ORDER BY s.position, t.number;

CREATE VIEW current_runs AS
SELECT s.model, s.setting, r.*, e.details
FROM runs r JOIN searches s ON s.id = r.search AND s.winner = r.trial
LEFT JOIN environments e ON e.id = r.environment
WHERE s.standing = 'current'
ORDER BY s.position, r.fold, r.seed;
