// Light and dark, and the colours that canvases and the diagram need as values.

const LINES = {
  light: ['#1668c9', '#d9631e', '#14896b', '#9b4dca', '#c99700', '#d23f74', '#0e93b0', '#6b7686'],
  dark: ['#5aa9ff', '#ff9d57', '#3ed0a4', '#c58cf5', '#f2cf4a', '#ff7aa8', '#4fd3ee', '#a3aebf'],
};

// From idle to full. Lightness runs one way, so the order survives colour blindness and print.
const RAMPS = {
  light: [[236, 242, 249], [176, 219, 232], [143, 205, 160], [240, 170, 66], [200, 52, 44]],
  dark: [[27, 36, 52], [32, 78, 130], [30, 142, 142], [140, 194, 92], [255, 214, 74]],
};

const preference = matchMedia('(prefers-color-scheme: dark)');

/** @returns {'light' | 'dark'} */
export function theme() {
  return document.documentElement.dataset.theme === 'dark' ? 'dark' : 'light';
}

/**
 * Applies the stored choice or else the system's, now and whenever either changes.
 * @param {HTMLElement} button
 * @param {() => void} onChange
 */
export function watchTheme(button, onChange) {
  const apply = () => {
    const chosen = localStorage.getItem('theme') || (preference.matches ? 'dark' : 'light');
    document.documentElement.dataset.theme = chosen;
    button.textContent = theme() === 'dark' ? 'Light' : 'Dark';
    onChange();
  };
  button.onclick = () => {
    localStorage.setItem('theme', theme() === 'dark' ? 'light' : 'dark');
    apply();
  };
  preference.addEventListener('change', apply);
  apply();
}

/** @param {string} name Of a custom property in page.css. */
export function cssColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {number} index */
export function lineColor(index) {
  return LINES[theme()][index % LINES.light.length];
}

/**
 * @param {number} load From 0 to 1.
 * @returns {number[]} Red, green and blue.
 */
export function loadChannels(load) {
  const ramp = RAMPS[theme()];
  const position = Math.min(Math.max(load, 0), 0.9999) * (ramp.length - 1);
  const below = ramp[Math.floor(position)], above = ramp[Math.floor(position) + 1];
  return below.map((channel, i) => Math.round(channel + (above[i] - channel) * (position % 1)));
}

/** @param {number} load */
export function loadColor(load) {
  return `rgb(${loadChannels(load).join(' ')})`;
}

/**
 * A colour for text on loadColor(load).
 * @param {number} load
 */
export function loadInk(load) {
  const [red, green, blue] = loadChannels(load);
  return 0.3 * red + 0.59 * green + 0.11 * blue > 118 ? '#0b1220' : '#ffffff';
}
