# Model-written translation of en.ftl, which explains each string.

receipt =
    .subject = { $number ->
        [none] Ihr Zahlungsbeleg von { $brand }
       *[other] Ihr Zahlungsbeleg von { $brand } ({ $number })
    }
    .heading = Ihr Zahlungsbeleg
    .body = { settled }

payment_recovered =
    .subject = { $variant ->
        [credit_note] Ihre Rechnung von { $brand } ist jetzt ausgeglichen
       *[charged] Ihre Rechnung von { $brand } ist jetzt bezahlt
    }
    .heading = { $variant ->
        [credit_note] Ihre Rechnung ist jetzt ausgeglichen
       *[charged] Ihre Rechnung ist jetzt bezahlt
    }
    .body =
        { settled }
        Unsere frühere Nachricht zu dieser Rechnung können Sie als gegenstandslos betrachten. Ihren Zahlungsbeleg finden Sie unten.

settled = { $variant ->
    [credit] Ihr Guthaben hat diese Rechnung vollständig gedeckt, sodass Sie nichts zahlen müssen.
    [credit_note] Wir haben diese Rechnung durch eine Gutschrift ausgeglichen, sodass Sie nichts zahlen müssen.
    [to_balance] Wir haben Ihrem Guthaben { $amount } hinzugefügt. Der Betrag wird mit Ihren nächsten Rechnungen verrechnet.
    [carried] Der fällige Betrag ist zu gering, um einzeln eingezogen zu werden, und wird daher auf Ihre nächste Rechnung übertragen.
    [outside_stripe] Vielen Dank. Wir haben Ihre außerhalb von Stripe geleistete Zahlung über { $amount } verbucht.
   *[charged] Vielen Dank. Wir haben Ihre Zahlung über { $amount } erhalten.
}

charge_receipt =
    .subject = Ihr Zahlungsbeleg von { $brand }
    .heading = Ihr Zahlungsbeleg
    .body = { settled }

payment_pending =
    .subject = { $variant ->
        [instructions] Bitte schließen Sie Ihre Zahlung an { $brand } ab
        [microdeposits] Bitte verifizieren Sie Ihr Bankkonto für { $brand }
       *[unknown] Ihre Zahlung an { $brand } ist unterwegs
    }
    .heading = Wir warten auf Ihren Zahlungseingang
    .body =
        { $variant ->
            [instructions] Vielen Dank für Ihre Bestellung. { payment-step }
            [microdeposits] Vielen Dank für Ihre Bestellung. { payment-step }
           *[unknown] Vielen Dank für Ihre Bestellung. Ihre Zahlung über { $amount } ist noch nicht bei uns eingegangen. Das ist bei der gewählten Zahlungsmethode normal und kann einige Werktage dauern.
                Falls Sie Zahlungshinweise oder einen Zahlschein erhalten haben, schließen Sie die Zahlung bitte wie dort beschrieben ab.
        }

payment-step = { $variant ->
    [bank] Ihre Bank benötigt Ihre Bestätigung, bevor eine Zahlung über { $amount } ausgeführt werden kann. Das dauert nur einen Moment.
    [instructions] { $dated ->
        [yes] Um { $amount } zu zahlen, folgen Sie bitte den Zahlungshinweisen unter dem unten stehenden Link. Diese laufen am { $date } ab.
       *[no] Um { $amount } zu zahlen, folgen Sie bitte den Zahlungshinweisen unter dem unten stehenden Link.
    }
    [microdeposits] Bevor wir { $amount } einziehen können, muss Ihr Bankkonto verifiziert werden. Sobald die kleine Testüberweisung auf Ihrem Kontoauszug erscheint, geben Sie deren Angaben bitte unter dem unten stehenden Link ein.
   *[unknown] Bevor Ihre Zahlung über { $amount } ausgeführt werden kann, ist noch ein Schritt von Ihnen nötig.
}

checkout_failed =
    .subject = Ihre Zahlung an { $brand } war nicht erfolgreich
    .heading = Ihre Zahlung war nicht erfolgreich
    .body =
        Ihre Zahlung über { $amount } konnte nicht abgeschlossen werden. Ihre Bestellung ist daher nicht bezahlt.
        Wenn Sie fortfahren möchten, geben Sie die Bestellung bitte erneut auf, gegebenenfalls mit einer anderen Zahlungsmethode.

charge_failed =
    .subject = Ihre Zahlung an { $brand } war nicht erfolgreich
    .heading = Ihre Zahlung war nicht erfolgreich
    .body = Ihre Zahlung über { $amount } konnte nicht abgeschlossen werden. Bitte prüfen Sie Ihre Angaben oder verwenden Sie eine andere Zahlungsmethode.

payment_failed =
    .subject = { $variant ->
        [later] Handlungsbedarf: Ihre Rechnung von { $brand } ist noch offen
       *[first] Ihre Zahlung an { $brand } war nicht erfolgreich
    }
    .heading = { $variant ->
        [later] Ihre Rechnung ist noch offen
       *[first] Ihre Zahlung war nicht erfolgreich
    }
    .body =
        { $variant ->
            [later] Wir konnten Ihre Zahlung über { $amount } weiterhin nicht einziehen. Bitte aktualisieren Sie so bald wie möglich Ihre Zahlungsmethode oder begleichen Sie die Rechnung. Sollte dem etwas im Wege stehen, sagen Sie uns Bescheid. Wir helfen Ihnen gern.
            [void] Ihre erste Zahlung über { $amount } konnte nicht abgeschlossen werden. Bitte prüfen Sie Ihre Zahlungsdaten oder hinterlegen Sie eine andere Zahlungsmethode.
            [final] Wir konnten { $amount } für die Schlussrechnung Ihres Abonnements nicht einziehen. Bitte begleichen Sie sie über den unten stehenden Link.
           *[first] Wir konnten Ihre Zahlung über { $amount } nicht einziehen. Das kommt gelegentlich vor und lässt sich meist schnell beheben: Bitte prüfen Sie, ob Ihre Zahlungsmethode noch aktuell ist.
        }
        { $dated ->
            [yes] Wir versuchen es am { $date } erneut.
           *[no] {""}
        }

payment_action_required =
    .subject = { $variant ->
        [bank] Bitte bestätigen Sie Ihre Zahlung an { $brand }
       *[unknown] Bitte schließen Sie Ihre Zahlung an { $brand } ab
    }
    .heading = { $variant ->
        [bank] Bitte bestätigen Sie Ihre Zahlung
       *[unknown] Bitte schließen Sie Ihre Zahlung ab
    }
    .body = { payment-step }

retry_reminder =
    .subject = Ihre Zahlung an { $brand }: neuer Einzugsversuch am { $date }
    .heading = Wir versuchen in Kürze erneut, Ihre Zahlung einzuziehen
    .body = Am { $date } versuchen wir erneut, { $amount } einzuziehen. Falls sich Ihre Zahlungsdaten geändert haben, aktualisieren Sie diese bitte vorher.

invoice_issued =
    .subject = { $number ->
        [none] Ihre Rechnung von { $brand }
       *[other] Ihre Rechnung von { $brand } ({ $number })
    }
    .heading = Ihre Rechnung
    .body = { $dated ->
        [yes] Ihre Rechnung über { $amount } liegt bereit. Bitte begleichen Sie sie bis zum { $date }.
       *[no] Ihre Rechnung über { $amount } liegt bereit.
    }

invoice_overdue =
    .subject = Ihre Rechnung von { $brand } ist überfällig
    .heading = Ihre Rechnung ist überfällig
    .body =
        Ihre Rechnung war am { $date } fällig. Ein Betrag von { $amount } ist noch offen.
        Falls Sie in den letzten Tagen bereits gezahlt haben, danken wir Ihnen. Bitte betrachten Sie diese Nachricht dann als gegenstandslos.

trial_started =
    .subject = Ihre Testphase bei { $brand } hat begonnen
    .heading = Ihre Testphase hat begonnen
    .body =
        Willkommen bei { $brand }. Ihre Testphase läuft bis zum { $date }.
        { after-trial }

trial_ending =
    .subject = { $variant ->
        [resume] Ihre Abrechnung bei { $brand } wird am { $date } wieder aufgenommen
       *[other] Ihre Testphase bei { $brand } endet am { $date }
    }
    .heading = { $variant ->
        [resume] Ihre Abrechnung wird bald wieder aufgenommen
       *[other] Ihre Testphase endet bald
    }
    .body =
        { $variant ->
            [resume] Die Abrechnung Ihres Abonnements wird am { $date } wieder aufgenommen. Vor diesem Datum können Sie es ändern oder kündigen.
           *[other] Ihre Testphase endet am { $date }.
                { after-trial }
        }

after-trial = { $variant ->
    [charge] Da Sie eine Zahlungsmethode hinterlegt haben, läuft Ihr Abonnement danach weiter, und wir belasten diese Zahlungsmethode. Wenn Sie vor diesem Datum kündigen, zahlen Sie nichts.
    [invoice] Ihr Abonnement läuft danach weiter, und wir senden Ihnen eine Rechnung. Wenn Sie vor diesem Datum kündigen, zahlen Sie nichts.
    [cancel] Sie haben keine Zahlungsmethode hinterlegt. Sofern Sie keine hinzufügen, endet Ihr Abonnement mit der Testphase.
    [pause] Sie haben keine Zahlungsmethode hinterlegt. Sofern Sie keine hinzufügen, wird Ihr Abonnement am Ende der Testphase pausiert.
    [owe] Sie haben keine Zahlungsmethode hinterlegt. Ihr Abonnement läuft weiter, und es wird eine Rechnung fällig. Bitte fügen Sie daher eine Zahlungsmethode hinzu oder kündigen Sie vor diesem Datum.
    [cancelled] Ihr Abonnement endet wie vorgesehen mit der Testphase, sodass Sie nichts zahlen.
    [free] Ihr Abonnement läuft danach weiter, und an diesem Datum ist nichts fällig.
   *[unknown] Um das Abonnement danach fortzusetzen, muss eine Zahlungsmethode hinterlegt sein. Wenn Sie vor diesem Datum kündigen, zahlen Sie nichts.
}

workspace_activated =
    .subject = Ihr Arbeitsbereich bei { $brand } ist bereit
    .heading = Ihr Arbeitsbereich ist bereit
    .body = Wir haben Ihre Zahlung erhalten, und Ihr Arbeitsbereich bei { $brand } ist eingerichtet. Sie können ihn ab sofort nutzen.

portal_link =
    .subject = Ihr Link zur Verwaltung Ihres Abonnements bei { $brand }
    .heading = Verwalten Sie Ihr Abonnement
    .body =
        Hier ist der Link, den Sie angefordert haben. Er ist 15 Minuten gültig und öffnet Ihr Abrechnungskonto. Bitte leiten Sie diese E-Mail daher nicht weiter.
        Falls Sie ihn nicht angefordert haben, müssen Sie nichts tun.

subscription_started =
    .subject = Ihr Abonnement bei { $brand } ist aktiv
    .heading = Ihr Abonnement ist aktiv
    .body = { $dated ->
        [yes] Vielen Dank, dass Sie ein Abonnement bei { $brand } abgeschlossen haben. Es verlängert sich am { $date }.
       *[no] Vielen Dank, dass Sie ein Abonnement bei { $brand } abgeschlossen haben.
    }

renewal_reminder =
    .subject = Ihr Abonnement bei { $brand } verlängert sich am { $date }
    .heading = Ihr Abonnement verlängert sich bald
    .body =
        { $certainty ->
            [estimated] Ihr Abonnement verlängert sich am { $date } zum Preis von voraussichtlich { $amount }.
            [unknown] Ihr Abonnement verlängert sich am { $date }.
           *[exact] Ihr Abonnement verlängert sich am { $date } zum Preis von { $amount }.
        }
        { $variant ->
            [charge] Wenn Sie es behalten möchten, müssen Sie nichts tun. Vor diesem Datum können Sie es ändern oder kündigen.
            [invoice] Wir senden Ihnen eine Rechnung zur Zahlung. Vor diesem Datum können Sie Ihr Abonnement ändern oder kündigen.
            [owe] Sie haben keine Zahlungsmethode hinterlegt. Bitte fügen Sie vor diesem Datum eine hinzu oder kündigen Sie Ihr Abonnement.
           *[unknown] Vor diesem Datum können Sie es ändern oder kündigen.
        }

plan_changed =
    .subject = Ihr Tarif bei { $brand } wurde geändert
    .heading = Ihr Tarif wurde geändert
    .body = Ihr Abonnement wurde aktualisiert. Falls Sie diese Änderung nicht erwartet haben, wenden Sie sich bitte an uns.

plan_change_scheduled =
    .subject = Ihr Tarif bei { $brand } ändert sich am { $date }
    .heading = Ihr Tarifwechsel ist geplant
    .body = Ihr Tarif ändert sich am { $date }. Bis dahin läuft Ihr aktueller Tarif weiter. Falls Sie diese Änderung nicht erwartet haben, wenden Sie sich bitte an uns.

cancellation_scheduled =
    .subject = Ihr Abonnement bei { $brand } endet am { $date }
    .heading = { $variant ->
        [fixed_term] Ihr Abonnement hat ein Enddatum
        [owing] Ihr Abonnement hat ein Enddatum
       *[requested] Ihre Kündigung ist bestätigt
    }
    .body = { $variant ->
        [fixed_term] Ihr Abonnement läuft bis zum { $date } und verlängert sich danach nicht.
        [owing] Ihr Abonnement endet am { $date }.
       *[requested] Ihr Abonnement endet am { $date }. Bis dahin können Sie es weiter nutzen, und vor diesem Datum können Sie sich jederzeit umentscheiden.
    }

cancellation_reversed =
    .subject = Ihr Abonnement bei { $brand } läuft weiter
    .heading = Ihr Abonnement läuft weiter
    .body = { $dated ->
        [yes] Die Beendigung Ihres Abonnements ist nicht mehr vorgesehen. Die nächste Verlängerung erfolgt am { $date }.
       *[no] Die Beendigung Ihres Abonnements ist nicht mehr vorgesehen.
    }

access_ending =
    .subject = Ihr Abonnement bei { $brand } endet am { $date }
    .heading = Ihr Abonnement endet bald
    .body = { $variant ->
        [requested] Wie vereinbart endet Ihr Abonnement am { $date }. Wenn Sie es behalten möchten, können Sie sich vor diesem Datum noch dafür entscheiden.
       *[other] Wie vereinbart endet Ihr Abonnement am { $date }.
    }

subscription_unpaid =
    .subject = Ihr Abonnement bei { $brand } ist nicht bezahlt
    .heading = Ihr Abonnement ist nicht bezahlt
    .body = Wir konnten Ihre Zahlung nicht einziehen und werden es nicht von uns aus erneut versuchen. Um den Rückstand bei Ihrem Abonnement auszugleichen, aktualisieren Sie bitte Ihre Zahlungsmethode und begleichen Sie den offenen Betrag.

subscription_paused =
    .subject = Ihr Abonnement bei { $brand } ist pausiert
    .heading = Ihr Abonnement ist pausiert
    .body = { $variant ->
        [payment] Ihr Abonnement ist pausiert, da uns dafür keine funktionierende Zahlungsmethode vorliegt. Bitte hinterlegen Sie eine, damit es fortgesetzt werden kann.
       *[paused] Ihr Abonnement ist pausiert. Es verlängert sich nicht, bis es fortgesetzt wird.
    }

subscription_resumed =
    .subject = Ihr Abonnement bei { $brand } läuft wieder
    .heading = Ihr Abonnement läuft wieder
    .body = Ihr Abonnement ist wieder aktiv. Willkommen zurück.

subscription_ended =
    .subject = Ihr Abonnement bei { $brand } ist beendet
    .heading = Ihr Abonnement ist beendet
    .body = { $variant ->
        [unpaid] Ihr Abonnement ist beendet, da wir Ihre Zahlung nicht einziehen konnten. Sie können gern jederzeit ein neues Abonnement abschließen.
        [unpaid_covered] Eines Ihrer Abonnements ist beendet, da wir die Zahlung dafür nicht einziehen konnten. Sie haben noch ein weiteres Abonnement bei uns.
        [covered] Eines Ihrer Abonnements ist beendet. Sie haben noch ein weiteres Abonnement bei uns.
       *[ended] Ihr Abonnement ist beendet und verlängert sich nicht mehr. Vielen Dank für Ihr Vertrauen. Sie sind jederzeit wieder willkommen.
    }

refund_issued =
    .subject = Ihre Rückerstattung von { $brand }
    .heading = Ihre Rückerstattung ist unterwegs
    .body = Wir haben eine Rückerstattung über { $amount } auf die von Ihnen verwendete Zahlungsmethode veranlasst. Sie erscheint in der Regel innerhalb von 5 bis 10 Werktagen auf Ihrem Kontoauszug.

refund_failed =
    .subject = { $variant ->
        [cancelled] Ihre Rückerstattung von { $brand } wurde storniert
       *[failed] Ihre Rückerstattung von { $brand } war nicht erfolgreich
    }
    .heading = { $variant ->
        [cancelled] Ihre Rückerstattung wurde storniert
       *[failed] Ihre Rückerstattung war nicht erfolgreich
    }
    .body = { $variant ->
        [cancelled] Wir hatten Ihnen eine Rückerstattung über { $amount } angekündigt, doch sie wurde inzwischen storniert und wird nicht bei Ihnen eingehen. Falls Sie dies nicht erwartet haben, wenden Sie sich bitte an uns.
       *[failed] Wir hatten Ihnen eine Rückerstattung über { $amount } angekündigt, doch sie konnte Ihrer Zahlungsmethode nicht gutgeschrieben werden. Das tut uns leid. Bitte wenden Sie sich an uns, damit wir Ihnen den Betrag auf anderem Weg erstatten können.
    }

credit_note_issued =
    .subject = Ihre Gutschrift von { $brand }
    .heading = Ihre Gutschrift
    .body = Wir haben Ihnen eine Gutschrift über { $amount } ausgestellt.

card_expiring =
    .subject = Ihre Karte läuft vor der nächsten Verlängerung bei { $brand } ab
    .heading = Bitte aktualisieren Sie Ihre Karte
    .body = Ihre Karte ({ $card }) läuft ab, bevor sich Ihr Abonnement am { $date } verlängert. Bitte aktualisieren Sie Ihre Zahlungsmethode, damit die Verlängerung erfolgen kann.

payment_method_updated =
    .subject = Ihre Zahlungsmethode bei { $brand } wurde geändert
    .heading = Ihre Zahlungsmethode wurde geändert
    .body = Ihre Standardzahlungsmethode wurde aktualisiert. Falls Sie diese Änderung nicht vorgenommen haben, wenden Sie sich bitte an uns.

remark-unpaid = Für dieses Abonnement haben Sie noch { $amount } zu zahlen.
remark-paused = Die Abrechnung Ihres Abonnements ist pausiert.
remark-paused-until = Die Abrechnung Ihres Abonnements ist bis zum { $date } pausiert.
remark-plan-changed = Ihr Tarif wurde wie unten angegeben geändert.
remark-ends = Ihr Abonnement endet am { $date }.
remark-ended = Ihr Abonnement ist beendet und verlängert sich nicht mehr.
remark-cancel = Wenn Sie Ihr Abonnement kündigen möchten, verwenden Sie bitte den unten stehenden Link.

greeting = Guten Tag,
greeting-named = Guten Tag { $name },
sms-stop = Antworten Sie mit STOP, um sich abzumelden.
help = Haben Sie Fragen? Wir helfen Ihnen gern.
help-link = Kontakt aufnehmen
footer = Dies ist eine Servicenachricht zu Ihrer Abrechnung bei { $brand }.
test-banner = Dies ist ein Test. Es ist kein echtes Geld geflossen.
test-prefix = [Test]

action-billing = Abrechnung verwalten
action-cancel = Abonnement kündigen
action-confirm = Zahlung bestätigen
action-credit-note = Gutschrift herunterladen (PDF)
action-instructions = Zahlungshinweise ansehen
action-invoice = Rechnung ansehen
action-pay = Diese Rechnung bezahlen
action-payment-method = Zahlungsmethode aktualisieren
action-pdf = Rechnung herunterladen (PDF)
action-receipt = Zahlungsbeleg ansehen
action-request-link = Link per E-Mail senden
action-subscription = Abonnement verwalten
action-verify = Bankkonto verifizieren

label-amount = Betrag
label-amount-due = Fälliger Betrag
label-billed-to = Rechnung an
label-credit-note = Gutschrift
label-current-plan = Aktueller Tarif
label-date-paid = Bezahlt am
label-invoice = Rechnung
label-new-plan = Neuer Tarif
label-next-invoice = Nächste Rechnung
label-next-payment = Nächste Zahlung
label-payment-method = Zahlungsmethode
label-plan = Tarif
label-presentment = In Ihrer Währung
label-previous-plan = Bisheriger Tarif
label-reason = Grund
label-tax-id = Steuer-ID
label-separator = {": "}

decline = { $reason ->
    [funds] Die Deckung reicht nicht aus, oder ein Limit wurde erreicht
    [expired] Die Karte ist abgelaufen
    [details] Die Kartendaten müssen geprüft werden
    [authentication] Ihre Bank benötigt Ihre Bestätigung der Zahlung
    [unsupported] Diese Karte kann für diese Zahlung nicht verwendet werden
   *[temporary] Ein vorübergehendes Problem bei der Bank
}

card = Karte
bank-account = Bankkonto
bank-transfer = Banküberweisung

interval = { $unit ->
    [day] { $count ->
        [1] pro Tag
       *[other] alle { $count } Tage
    }
    [week] { $count ->
        [1] pro Woche
       *[other] alle { $count } Wochen
    }
    [year] { $count ->
        [1] pro Jahr
       *[other] alle { $count } Jahre
    }
   *[month] { $count ->
        [1] pro Monat
       *[other] alle { $count } Monate
    }
}
plan-price = { $price } { $interval }
plan-metered = { $price } je genutzter Einheit, Abrechnung einmal { $interval }
plan-pack = { $price } je { $size } Einheiten, Abrechnung einmal { $interval }
plan-unpriced = Abrechnung einmal { $interval }
plan-quantity = Menge: { $quantity }
plan-note = Die Tarifpreise verstehen sich vor Rabatten und Steuern.
plan-note-tax-included = Die Tarifpreise verstehen sich inklusive Steuern und vor Rabatten.
plan-note-discounts = Die Tarifpreise verstehen sich vor Rabatten.

next-charge = { $certainty ->
    [estimated] { $amount } (voraussichtlich) am { $date }
    [unknown] { $date }
   *[exact] { $amount } am { $date }
}

line-unnamed = Kauf
line-period = { $start } – { $end }
line-quantity = Menge: { $quantity }
more-lines = Hier sind nicht alle Positionen aufgeführt. Die Summen umfassen alle Positionen.
reverse-charge = Steuerschuldnerschaft des Leistungsempfängers: Die Umsatzsteuer ist vom Empfänger abzuführen.
total-subtotal = Zwischensumme
total-discount = Rabatt
total-billing-credits = Nutzungsguthaben
total-shipping = Versand
total-tax = Steuer
total-tax-rate = { $name } ({ $percent } %)
total-tax-included = { $tax }, enthalten
total-total = Gesamtbetrag
total-credit-notes = Gutschriften
total-credit = Verrechnetes Guthaben
total-previous-balance = Vorheriger Saldo
total-carried = Übertrag auf die nächste Rechnung
total-to-balance = Ihrem Guthaben hinzugefügt
total-paid = Gezahlter Betrag

page-open = Weiter zu Stripe, dem Zahlungsdienstleister von { $brand }.
page-request-link = Zum Schutz Ihres Kontos sendet { $brand } einen Link an die Adresse, die diese E-Mail erhalten hat.
page-link-sent-heading = Sehen Sie in Ihrem Posteingang nach
page-link-sent = Wir senden einen Link an die Adresse, die die E-Mail erhalten hat. Er ist 15 Minuten gültig. Falls Sie gerade erst einen angefordert haben, verwenden Sie bitte diesen.
page-paid-heading = Diese Rechnung ist bereits bezahlt
page-paid = Vielen Dank. Sie müssen nichts weiter tun.
page-closed-heading = Es ist nichts zu bezahlen
page-closed = Diese Rechnung ist nicht mehr offen.
page-expired-heading = Dieser Link ist nicht mehr gültig
page-expired = Bitte verwenden Sie den Link aus unserer letzten E-Mail, melden Sie sich in Ihrem Konto an oder fordern Sie bei uns einen neuen Link an.
page-unavailable-heading = Bitte versuchen Sie es erneut
page-unavailable = Diese Seite lässt sich gerade nicht öffnen. Bitte versuchen Sie es in einigen Minuten erneut.
