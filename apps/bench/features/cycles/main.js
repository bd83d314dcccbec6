class Widget {
  constructor(width, parent) {
    this.width = width;
    this.parent = parent;
    this.children = [];
    this.onResize = null;
    if (parent !== null) parent.children.push(this);
  }

  offset() {
    return this.parent === null ? this.width : this.width + this.parent.offset();
  }
}

function window(id) {
  const root = new Widget(id % 100, null);
  root.onResize = (by) => { root.width += by; };
  for (let i = 0; i < 3; i++) new Widget(i + 1, new Widget(i, root));
  return root;
}

function main(trees) {
  const recent = [];
  let total = 0;
  for (let id = 0; id < trees; id++) {
    recent[id % 1000] = window(id);
    const older = recent[(id % 1000) >> 1];
    older.onResize(1);
    total += older.children[id % 3].children[0].offset();
  }
  console.log(`${total}`);
}

main(Number(process.argv[2]));
