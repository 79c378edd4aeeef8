"""A web shop's writes: visits become carts, carts become orders, and orders are paid and sent."""

import itertools
import json
import random
from collections import deque
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from support.database import Database

PRODUCTS = 2000
FIRST_CUSTOMERS = 500
MOST_VISITS = 300
KEPT_ORDERS = 5000

NAMES_AND_CITIES = [
    ("Ana", "São Paulo"), ("Jürgen", "Köln"), ("Zoë", "Bristol"), ("Łucja", "Kraków"),
    ("美咲", "大阪"), ("子涵", "杭州"), ("서연", "부산"), ("Олена", "Львів"), ("Νίκος", "Αθήνα"),
    ("Amara", "Lagos"), ("Noah", "Toronto"), ("Çağla", "İzmir"), ("Linh", "Đà Nẵng")]
GOODS = ["Steel kettle", "Linen apron", "Café press", "Cast-iron pan", "龙井茶", "抹茶碗",
         "Olive-wood spoon", "Самовар", "Bread knife", "Crêpe pan", "돌솥", "Pepper mill"]
NOTES = [None] * 8 + ["", "Leave at the door", "Bitte klingeln", "请放在前台", "午前中に配達",
                      "Gift: no invoice, please"]
REVIEWS = [(5, "Just as described."), (5, "质量很好，发货很快"), (4, "使いやすいです"),
           (2, "Arrived dented.\nSupport was quick, though."), (5, "Отличное качество"),
           (3, "Un peu cher, mais solide"), (4, "배송이 빨라요")]
AGENTS = ["Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
          "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) Mobile/15E148", "ShopApp/4.2"]
PAGES = ["/", "/sale", "/cart", "/account", "/search?q=tea", "/search?q=茶", "/kitchen"]
WAREHOUSES = ["AMS", "SIN", "YYZ"]


@dataclass
class Visit:
    id: int
    customer: int
    cart: list[int] = field(default_factory=list)


class Shop:
    """Creates and fills the tables. The same seed gives the same transactions.

    `step` is one everyday transaction; `reprice` is a large one and `migrate` an ALTER.
    """

    def __init__(self, database: Database, seed: int = 1) -> None:
        database.sql(Path(__file__).with_suffix(".sql").read_text())
        self._db = database
        self._chance = random.Random(seed)
        self._prices = {product: Decimal(self._chance.randrange(4, 90)) + Decimal("0.90")
                        for product in range(1, PRODUCTS + 1)}
        self._customers = 0
        self._visits: list[Visit] = []
        self._visit_ids = itertools.count(70001)
        self._order_ids = itertools.count(4001)
        self._review_ids = itertools.count(1)
        self._orders: dict[str, deque[int]] = {
            status: deque() for status in ("new", "paid", "shipped", "closed")}
        self._migrated = False
        self._fill()

    def step(self) -> None:
        actions, weights = zip(
            (self._arrive, 12), (self._browse, 30), (self._add_to_cart, 16), (self._check_out, 10),
            (self._leave, 12), (self._pay, 9), (self._ship, 8), (self._deliver, 8),
            (self._cancel, 1), (self._sign_up, 1), (self._review, 1))
        if len(self._visits) < 10:
            self._arrive()
        else:
            self._chance.choices(actions, weights)[0]()

    def reprice(self) -> None:
        """Starts or ends a sale on the whole catalogue."""
        self._db.sql("UPDATE products SET price = price + IF(on_sale, 2, -2), on_sale = !on_sale")
        self._prices = {row[0]: row[1] for row in self._db.sql("SELECT id, price FROM products")}

    def restock(self) -> None:
        self._db.sql("UPDATE stock SET quantity = 200 WHERE quantity < 200")

    def migrate(self) -> None:
        """Adds a column to the orders, or takes it away again."""
        self._db.sql("ALTER TABLE orders DROP COLUMN gift_wrap" if self._migrated else
                     "ALTER TABLE orders ADD gift_wrap BOOLEAN NOT NULL DEFAULT FALSE AFTER total")
        self._migrated = not self._migrated

    def _fill(self) -> None:
        self._db.many("INSERT INTO products (id, title, price, details) VALUES (%s, %s, %s, %s)", [
            (product, f"{self._chance.choice(GOODS)} No. {product}", price,
             json.dumps({"grams": self._chance.randrange(50, 3000, 10),
                         "colours": self._chance.sample(["black", "red", "sage", "white"], 2)}))
            for product, price in self._prices.items()])
        self._db.many("INSERT INTO stock VALUES (%s, %s, %s)",
                      [(house, product, 200) for house in WAREHOUSES for product in self._prices])
        self._sign_up(FIRST_CUSTOMERS)

    def _commit(self, *statements: tuple[object, ...]) -> None:
        """Sends statements, each a text and its values, as one transaction in one round trip."""
        text = "; ".join(str(statement[0]) for statement in statements)
        values = (value for statement in statements for value in statement[1:])
        self._db.sql(f"BEGIN; {text}; COMMIT", *values)

    def _popular_product(self) -> int:
        return 1 + int(PRODUCTS * self._chance.random() ** 3)

    def _total(self, visit: Visit) -> Decimal:
        return sum((self._prices[product] for product in visit.cart), Decimal())

    def _sign_up(self, count: int = 1) -> None:
        first, self._customers = self._customers + 1, self._customers + count
        self._db.many("INSERT INTO customers (id, email, name, city) VALUES (%s, %s, %s, %s)", [
            (number, f"customer{number}@example.com", *self._chance.choice(NAMES_AND_CITIES))
            for number in range(first, first + count)])

    def _arrive(self) -> None:
        if len(self._visits) >= MOST_VISITS:
            self._leave()
        visit = Visit(next(self._visit_ids), self._chance.randint(1, self._customers))
        self._visits.append(visit)
        self._db.sql("INSERT INTO sessions VALUES (%s, %s, '/', 1, %s, UNHEX(%s))", visit.id,
                     visit.customer, self._chance.choice(AGENTS), self._chance.randbytes(16).hex())

    def _browse(self) -> None:
        page = self._chance.choice([self._chance.choice(PAGES), f"/p/{self._popular_product()}"])
        self._db.sql("UPDATE sessions SET page = %s, views = views + 1 WHERE id = %s",
                     page, self._chance.choice(self._visits).id)

    def _add_to_cart(self) -> None:
        visit = self._chance.choice(self._visits)
        visit.cart.append(self._popular_product())
        self._db.sql("INSERT INTO carts VALUES (%s, %s, 1, %s) "
                     "ON DUPLICATE KEY UPDATE items = items + 1, total = %s",
                     visit.id, visit.customer, self._total(visit), self._total(visit))

    def _leave(self) -> None:
        visit = self._visits.pop(self._chance.randrange(len(self._visits) // 2))
        self._commit(("DELETE FROM carts WHERE id = %s", visit.id),
                     ("DELETE FROM sessions WHERE id = %s", visit.id))

    def _check_out(self) -> None:
        visit = next((visit for visit in self._visits if visit.cart), None)
        if not visit:
            return self._add_to_cart()
        order, warehouse = next(self._order_ids), self._chance.choice(WAREHOUSES)
        self._commit(
            ("INSERT INTO orders (id, customer_id, total, note) VALUES (%s, %s, %s, %s)",
             order, visit.customer, self._total(visit), self._chance.choice(NOTES)),
            *(("INSERT INTO order_items VALUES %s", (order, line, product, self._prices[product]))
              for line, product in enumerate(visit.cart, 1)),
            ("UPDATE stock SET quantity = quantity - 1 WHERE warehouse = %s AND product_id IN %s",
             warehouse, visit.cart),
            ("DELETE FROM carts WHERE id = %s", visit.id))
        visit.cart = []
        self._orders["new"].append(order)

    def _advance(self, status: str, next_status: str) -> int:
        order = self._orders[status].popleft()
        self._orders[next_status].append(order)
        return order

    def _pay(self) -> None:
        if not self._orders["new"]:
            return self._check_out()
        order = self._advance("new", "paid")
        self._commit(
            ("INSERT INTO payments SELECT id, %s, total, %s FROM orders WHERE id = %s",
             self._chance.choice(["card", "card", "wallet", "transfer"]),
             round(self._chance.random() ** 4, 2), order),
            ("UPDATE orders SET status = 'paid' WHERE id = %s", order))

    def _ship(self) -> None:
        if not self._orders["paid"]:
            return self._pay()
        self._db.sql("UPDATE orders SET status = 'shipped', tracking = %s WHERE id = %s",
                     f"RR{self._chance.randrange(10 ** 9):09}NL", self._advance("paid", "shipped"))

    def _deliver(self) -> None:
        if not self._orders["shipped"]:
            return self._ship()
        order = self._advance("shipped", "closed")
        self._commit(
            ("UPDATE orders SET status = 'delivered' WHERE id = %s", order),
            ("UPDATE customers SET points = points + (SELECT total FROM orders WHERE id = %s), "
             "tier = IF(points > 600, 'gold', IF(points > 150, 'silver', 'basic')) "
             "WHERE id = (SELECT customer_id FROM orders WHERE id = %s)", order, order))
        if len(self._orders["closed"]) > KEPT_ORDERS:
            self._archive()

    def _cancel(self) -> None:
        if not self._orders["paid"]:
            return self._pay()
        order = self._advance("paid", "closed")
        self._commit(("UPDATE orders SET status = 'cancelled', total = 0 WHERE id = %s", order),
                     ("DELETE FROM payments WHERE order_id = %s", order))

    def _archive(self) -> None:
        old = [self._orders["closed"].popleft() for _ in range(KEPT_ORDERS // 10)]
        self._commit(("DELETE FROM order_items WHERE order_id IN %s", old),
                     ("DELETE FROM payments WHERE order_id IN %s", old),
                     ("DELETE FROM orders WHERE id IN %s", old))

    def _review(self) -> None:
        self._db.sql("INSERT INTO reviews VALUES (%s, %s, %s, %s)", next(self._review_ids),
                     self._popular_product(), *self._chance.choice(REVIEWS))
