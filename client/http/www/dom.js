// Builds the page's elements. Strings only ever become text nodes.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * Leaves the element alone if it has that text, which keeps a selection in it.
 * @param {HTMLElement} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * Shows the text, or hides the element if there is none.
 * @param {HTMLElement} target
 * @param {string} text
 */
export function showText(target, text) {
  setText(target, text);
  target.hidden = !text;
}

/**
 * @param {string} className
 * @param {string} text
 * @param {() => void} onClick
 */
export function button(className, text, onClick) {
  const made = element('button', className, text);
  made.onclick = onClick;
  return made;
}

/**
 * Makes these the children, and moves none that is in its place, so that a click or the focus survives.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
export function setChildren(parent, children) {
  const wanted = new Set(/** @type {Element[]} */ (children)), focused = document.activeElement;
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, i) => {
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i]);
  });
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

/**
 * Keeps what was made for a key from one drawing to the next.
 * @template Made
 */
export class Keyed {
  constructor() {
    /** @type {Map<string, Made>} */
    this.made = new Map();
  }

  /**
   * Gives one thing for each item, and forgets those that no item needs.
   * @template Item
   * @param {Item[]} items
   * @param {(item: Item) => unknown} keyOf
   * @param {(item: Item) => Made} make
   */
  renew(items, keyOf, make) {
    const before = this.made;
    this.made = new Map();
    for (const item of items) {
      let key = JSON.stringify(keyOf(item));
      while (this.made.has(key)) key += '+';
      this.made.set(key, before.get(key) || make(item));
    }
    return [...this.made.values()];
  }
}
