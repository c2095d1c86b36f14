import { useEffect, useState } from 'react';

export default function Search() {
  const [query, setQuery] = useState('');
  const [found, setFound] = useState([]);
  useEffect(() => {
    const leaving = new AbortController();
    const timer = setTimeout(() => fetch('/api/search?q=' + query, leaving).then(r => r.json()).then(setFound, () => {}), 300);
    return () => { clearTimeout(timer); leaving.abort(); };
  }, [query]);
  return <>
    <input type="search" placeholder="Find fruit" value={query} onChange={e => setQuery(e.target.value)} />
    <ul>{found.map(title => <li key={title}>{title}</li>)}</ul>
  </>;
}
