import { effect, signal } from "@preact/signals";

/** Reading rooms are dim, so dark comes first. */
export const isLight = signal(localStorage.getItem("theme") === "light");

effect(() => {
  const theme = isLight.value ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("theme", theme);
});
