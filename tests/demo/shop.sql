CREATE TABLE customers (
    id INT UNSIGNED PRIMARY KEY,
    name VARCHAR(60) NOT NULL,
    email VARCHAR(120) NOT NULL,
    city VARCHAR(60) NOT NULL,
    tier ENUM('basic', 'silver', 'gold') NOT NULL DEFAULT 'basic',
    points INT NOT NULL DEFAULT 0
) CHARSET utf8mb4;

CREATE TABLE products (
    id INT UNSIGNED PRIMARY KEY,
    title VARCHAR(120) NOT NULL,
    price DECIMAL(8, 2) NOT NULL,
    on_sale BOOLEAN NOT NULL DEFAULT FALSE,
    details JSON
) CHARSET utf8mb4;

CREATE TABLE stock (
    warehouse CHAR(3),
    product_id INT UNSIGNED,
    quantity INT NOT NULL,
    PRIMARY KEY (warehouse, product_id)
) CHARSET utf8mb4;

CREATE TABLE sessions (
    id INT UNSIGNED PRIMARY KEY,
    customer_id INT UNSIGNED,
    page VARCHAR(120) NOT NULL,
    views SMALLINT UNSIGNED NOT NULL DEFAULT 1,
    agent VARCHAR(200) NOT NULL,
    token BINARY(16) NOT NULL
) CHARSET utf8mb4;

CREATE TABLE carts (
    id INT UNSIGNED PRIMARY KEY,
    customer_id INT UNSIGNED NOT NULL,
    items TINYINT UNSIGNED NOT NULL,
    total DECIMAL(10, 2) NOT NULL
) CHARSET utf8mb4;

CREATE TABLE orders (
    id BIGINT UNSIGNED PRIMARY KEY,
    customer_id INT UNSIGNED NOT NULL,
    status ENUM('new', 'paid', 'shipped', 'delivered', 'cancelled') NOT NULL DEFAULT 'new',
    total DECIMAL(10, 2) NOT NULL,
    note VARCHAR(200),
    tracking VARCHAR(20),
    placed_at DATETIME(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3)
) CHARSET utf8mb4;

CREATE TABLE order_items (
    order_id BIGINT UNSIGNED,
    line TINYINT UNSIGNED,
    product_id INT UNSIGNED NOT NULL,
    price DECIMAL(8, 2) NOT NULL,
    PRIMARY KEY (order_id, line)
) CHARSET utf8mb4;

CREATE TABLE payments (
    order_id BIGINT UNSIGNED PRIMARY KEY,
    method ENUM('card', 'wallet', 'transfer') NOT NULL,
    amount DECIMAL(10, 2) NOT NULL,
    risk FLOAT NOT NULL
) CHARSET utf8mb4;

CREATE TABLE reviews (
    id INT UNSIGNED PRIMARY KEY,
    product_id INT UNSIGNED NOT NULL,
    stars TINYINT NOT NULL,
    body TEXT NOT NULL
) CHARSET utf8mb4;
