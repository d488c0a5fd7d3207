-- An event that was dated in the future outranks every later change of its object. The interpreter redates such events, and
-- this redates what was stored before.
UPDATE objects
SET confirmed_at = now(),
    record = (
        SELECT jsonb_set(stored, '{moments}', (
                   SELECT jsonb_agg(CASE WHEN (moment #>> '{rank,at}')::timestamptz > now()
                                         THEN jsonb_set(moment, '{rank,at}', to_jsonb(now() - position * interval '1 second'))
                                         ELSE moment END ORDER BY position)
                   FROM jsonb_array_elements(stored -> 'moments') WITH ORDINALITY AS moments (moment, position)
               )) || jsonb_build_object('marks', (
                   SELECT coalesce(jsonb_object_agg(key, least(value::timestamptz, now())), '{}')
                   FROM jsonb_each_text(stored -> 'marks')
               ))
        FROM (SELECT record::jsonb AS stored) parsed
    )
WHERE confirmed_at > now() + interval '1 hour' AND record -> 'moments' -> 0 IS NOT NULL;
