let seed = 42;

function below(n) {
  seed = (Math.imul(seed, 1664525) + 1013904223) & 0x7fffffff;
  return (seed >> 8) % n;
}

const height = (node) => (node === null ? 0 : node.height);

function measured(node) {
  node.height = 1 + Math.max(height(node.left), height(node.right));
  return node;
}

function rotateRight(node) {
  const top = node.left;
  node.left = top.right;
  top.right = measured(node);
  return measured(top);
}

function rotateLeft(node) {
  const top = node.right;
  node.right = top.left;
  top.left = measured(node);
  return measured(top);
}

function insert(node, key) {
  if (node === null) return { key, height: 1, left: null, right: null };
  if (key < node.key) node.left = insert(node.left, key);
  else if (key > node.key) node.right = insert(node.right, key);
  const lean = height(node.left) - height(node.right);
  if (lean > 1) {
    if (key > node.left.key) node.left = rotateLeft(node.left);
    return rotateRight(node);
  }
  if (lean < -1) {
    if (key < node.right.key) node.right = rotateRight(node.right);
    return rotateLeft(node);
  }
  return measured(node);
}

function contains(node, key) {
  while (node !== null && node.key !== key) node = key < node.key ? node.left : node.right;
  return node !== null;
}

function merge(a, b) {
  const head = { value: 0, next: null };
  let tail = head;
  while (a !== null && b !== null) {
    if (a.value <= b.value) {
      tail.next = a;
      a = a.next;
    } else {
      tail.next = b;
      b = b.next;
    }
    tail = tail.next;
  }
  tail.next = a ?? b;
  return head.next;
}

function sorted(list) {
  if (list === null || list.next === null) return list;
  let slow = list;
  for (let fast = list.next; fast !== null && fast.next !== null; fast = fast.next.next) slow = slow.next;
  const second = slow.next;
  slow.next = null;
  return merge(sorted(list), sorted(second));
}

function main(rounds) {
  let sum = 0;
  for (let round = 0; round < rounds; round++) {
    let tree = null, list = null;
    for (let i = 0; i < 5000; i++) {
      tree = insert(tree, below(20000));
      list = { value: below(20000), next: list };
    }
    for (list = sorted(list); list !== null; list = list.next) {
      if (contains(tree, list.value)) sum = (sum * 31 + list.value + tree.height) % 1000003;
    }
  }
  console.log(`${sum}`);
}

main(Number(process.argv[2]));
