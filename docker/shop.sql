-- The source of the example DAGs, for MySQL or MariaDB.
CREATE TABLE customers (
    id int PRIMARY KEY,
    name varchar(40) NOT NULL,
    email varchar(80) NOT NULL
);
CREATE TABLE orders (
    id bigint PRIMARY KEY,
    customer_id int NOT NULL,
    total decimal(10, 2) NOT NULL,
    updated_at datetime(6) NOT NULL
);
INSERT INTO customers
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100)
SELECT i, CONCAT('Customer ', i), CONCAT('customer', i, '@example.com') FROM n;
INSERT INTO orders
SELECT (a.id - 1) * 100 + b.id, a.id, a.id * b.id % 100,
       TIMESTAMP '2026-01-01 00:00:00' + INTERVAL (a.id * 100 + b.id) MINUTE
FROM customers a, customers b;
